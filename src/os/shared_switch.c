#include "os/shared_switch.h"

#include <signal.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include "os/clock.h"

enum { SWITCH_BURST_MS = 500 };

/* One word, so that a process that dies in the middle of a press holds up no other. */
typedef union switch_state {
    struct {
        uint32_t last_flip_ms;
        uint16_t flips_before_burst;
        uint16_t flips;
    };
    uint64_t word;
} switch_state;

struct vms__switch_page {
    uint64_t key;
    uint64_t state;
};

int vms__signal_named(const char *name) {
    static const struct {
        const char *name;
        int number;
    } signals[] = {{"USR1", SIGUSR1}, {"USR2", SIGUSR2},   {"HUP", SIGHUP},
                   {"INT", SIGINT},   {"QUIT", SIGQUIT},   {"TERM", SIGTERM},
                   {"ALRM", SIGALRM}, {"WINCH", SIGWINCH}, {"PWR", SIGPWR}};
    name += strncasecmp(name, "SIG", 3) == 0 ? 3 : 0;
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        if (strcasecmp(name, signals[i].name) == 0)
            return signals[i].number;
    return 0;
}

static bool hold_switch_page(vms__switch *self, struct vms__switch_page *page) {
    if (page == MAP_FAILED)
        return false;
    __atomic_store_n(&self->last_press, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&self->page, page, __ATOMIC_RELEASE);
    return true;
}

bool vms__switch_create(vms__switch *self) {
    return hold_switch_page(self, mmap(NULL, sizeof *self->page, PROT_READ | PROT_WRITE,
                                       MAP_SHARED | MAP_ANONYMOUS, -1, 0));
}

/* Linux lets a process attach a segment that is marked for removal. Unlike a file, it then needs no
 * descriptor, and leaves nothing behind however its holders end. */
int vms__switch_publish(vms__switch *self, uint64_t key, mode_t mode) {
    int id = shmget(IPC_PRIVATE, sizeof *self->page, (int)(0600 | (mode & 0066)));
    if (id < 0)
        return -1;
    bool held = hold_switch_page(self, shmat(id, NULL, 0));
    shmctl(id, IPC_RMID, NULL);
    if (!held)
        return -1;
    self->page->key = key;
    return id;
}

bool vms__switch_join(vms__switch *self, int id, uint64_t key) {
    struct vms__switch_page *page = shmat(id, NULL, 0);
    /* Once a switch has ended, its id may be given to something else. */
    if (page != MAP_FAILED && page->key != key) {
        shmdt(page);
        return false;
    }
    return hold_switch_page(self, page);
}

void vms__switch_press(vms__switch *self) {
    struct vms__switch_page *page = __atomic_load_n(&self->page, __ATOMIC_ACQUIRE);
    if (!page)
        return;
    switch_state old = {.word = __atomic_load_n(&page->state, __ATOMIC_ACQUIRE)}, next;
    uint16_t press;
    do {
        uint32_t now_ms = (uint32_t)(vms_now_ns() / VMS__MILLISECOND);
        next = old;
        if (now_ms - old.last_flip_ms > SWITCH_BURST_MS)
            next.flips_before_burst = old.flips;
        uint16_t in_burst = (uint16_t)(old.flips - next.flips_before_burst);
        uint16_t own = (uint16_t)(__atomic_load_n(&self->last_press, __ATOMIC_RELAXED) -
                                  next.flips_before_burst);
        own = own <= in_burst ? own : 0;
        press = (uint16_t)(next.flips_before_burst + own + 1);
        if (own == in_burst) {
            next.flips = press;
            next.last_flip_ms = now_ms;
        }
    } while (!__atomic_compare_exchange_n(&page->state, &old.word, next.word, false,
                                          __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE));
    __atomic_store_n(&self->last_press, press, __ATOMIC_RELAXED);
}

uint16_t vms__switch_flips(const vms__switch *self) {
    struct vms__switch_page *page = __atomic_load_n(&self->page, __ATOMIC_ACQUIRE);
    return page ? (switch_state){.word = __atomic_load_n(&page->state, __ATOMIC_ACQUIRE)}.flips : 0;
}
