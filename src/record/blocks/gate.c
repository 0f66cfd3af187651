#include "record/blocks/gate.h"

#include <sched.h>

#include "os/own_memory.h"
#include "record/native/adoption.h"

enum {
    LANES = 64,
    YIELDS = 20,
    NAP_NS = 200000,
    MOST_NAPS = 8000,
    MOST_NAPS_FOR_THE_ROSTER = 1000
};

/* OS threads are spread over lanes by their ids, so that they seldom share a cache line. */
static struct lane {
    _Alignas(64) uint32_t inside;
    /* Changes whenever a vms_thread is bound to one of the lane's OS threads, or taken off it. */
    uint32_t bindings;
} lanes[LANES];

static vms_recording *admitting;
static size_t touched_stack;
static uint32_t forks_under_way;

static _Thread_local struct visitor {
    int os_thread; /* 0 until it is needed. */
    bool is_inside;
    /* The thread once waited at the gate in vain. It will not wait again until it has got in. */
    bool has_given_up;
    bool has_given_up_roster;
    bool knows_threads;
    uint32_t bindings;
    vms__bound_threads threads;
} visitor;

static struct lane *lane_of(int os_thread) { return &lanes[(unsigned)os_thread % LANES]; }

/* Naps are counted, and not time, so that a process that was suspended does not give up. */
static bool waits_on(unsigned *tries, unsigned most_naps) {
    if (++*tries <= YIELDS)
        sched_yield();
    else
        vms__nap(NAP_NS);
    return *tries < YIELDS + most_naps;
}

/* Waits for the calls that are inside now, apart from the caller's own. */
static bool await_departures(void) {
    unsigned tries = 0;
    for (const struct lane *lane = lanes; lane < lanes + LANES; lane++) {
        uint32_t own = visitor.is_inside && lane == lane_of(visitor.os_thread);
        while (__atomic_load_n(&lane->inside, __ATOMIC_SEQ_CST) > own)
            if (!waits_on(&tries, MOST_NAPS))
                return false;
    }
    return true;
}

bool vms__gate_is_empty(void) {
    for (const struct lane *lane = lanes; lane < lanes + LANES; lane++)
        if (__atomic_load_n(&lane->inside, __ATOMIC_SEQ_CST))
            return false;
    return true;
}

static void change_all_bindings(void) {
    for (int i = 0; i < LANES; i++)
        __atomic_fetch_add(&lanes[i].bindings, 1, __ATOMIC_SEQ_CST);
}

/* These fork handlers run outside those of the recorder and the VM, which take locks. */
static void bar_gate_for_fork(void) {
    vms__muted++;
    __atomic_fetch_add(&forks_under_way, 1, __ATOMIC_SEQ_CST);
    await_departures();
}

static void unbar_gate_in_parent(void) {
    __atomic_fetch_sub(&forks_under_way, 1, __ATOMIC_SEQ_CST);
    vms__muted--;
}

static void unbar_gate_in_child(void) {
    for (int i = 0; i < LANES; i++)
        lanes[i].inside = 0;
    visitor.os_thread = vms__os_thread();
    visitor.knows_threads = false;
    lane_of(visitor.os_thread)->inside = visitor.is_inside;
    forks_under_way = 0;
    vms__muted--;
}

static void watch_forks_at_gate(void) {
    pthread_atfork(bar_gate_for_fork, unbar_gate_in_parent, unbar_gate_in_child);
}

void vms__gate_open(vms_recording *recording, size_t stack_margin) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks_at_gate);
    VMS__POKE(touched_stack, stack_margin);
    change_all_bindings();
    __atomic_store_n(&admitting, recording, __ATOMIC_SEQ_CST);
}

bool vms__gate_close(vms_recording *recording) {
    if (!recording || !__atomic_compare_exchange_n(&admitting, &(vms_recording *){recording}, NULL,
                                                   false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
        return false;
    /* A call that is stuck inside the gate may yet go on, so the recording must never be freed. */
    if (!await_departures())
        VMS__ADD(recording->references, 1);
    return true;
}

__attribute__((no_sanitize_address)) static void touch_stack(size_t margin) {
    const volatile char *here = __builtin_frame_address(0);
    for (size_t depth = 0; depth < margin;)
        (void)*(here - (depth += VMS__PAGE / 2));
}

/* Whether a call must stay out for now. The lock of the live objects may be held by this very
 * thread, under a signal handler. And a fork may be waiting for a lock of the program's that this
 * thread holds. */
static bool is_barred(const vms_recording *recording) {
    return __atomic_load_n(&forks_under_way, __ATOMIC_SEQ_CST) || VMS__PEEK(recording->live.lock);
}

vms_recording *vms__gate_enter(void) {
    struct visitor *self = &visitor;
    if (vms__muted)
        return NULL;
    touch_stack(VMS__PEEK(touched_stack));
    if (VMS_UNLIKELY(!self->os_thread))
        self->os_thread = vms__os_thread();
    vms__muted++;
    self->is_inside = true;
    uint32_t *inside = &lane_of(self->os_thread)->inside;
    for (unsigned tries = 0, spins = 0;;) {
        __atomic_fetch_add(inside, 1, __ATOMIC_SEQ_CST);
        vms_recording *recording = __atomic_load_n(&admitting, __ATOMIC_SEQ_CST);
        if (!recording)
            break;
        while (VMS__PEEK(recording->live.lock) && spins < 1000)
            spins++;
        if (VMS_LIKELY(!is_barred(recording))) {
            self->has_given_up = false;
            return recording;
        }
        if (self->has_given_up) {
            vms__lose(&recording->notes, VMS__LOSS_BLOCKS, 1);
            break;
        }
        __atomic_fetch_sub(inside, 1, __ATOMIC_RELEASE);
        self->has_given_up = !waits_on(&tries, MOST_NAPS);
    }
    vms__gate_leave();
    return NULL;
}

void vms__gate_leave(void) {
    __atomic_fetch_sub(&lane_of(visitor.os_thread)->inside, 1, __ATOMIC_RELEASE);
    visitor.is_inside = false;
    vms__muted--;
}

/* The wait is bounded, because the roster's holder may be waiting for the dynamic linker's lock,
 * and a library's constructor runs under that. */
bool vms__gate_lock_roster(vms_recording *recording) {
    for (unsigned tries = 0; pthread_mutex_trylock(&recording->roster) != 0;)
        if (visitor.has_given_up_roster || !waits_on(&tries, MOST_NAPS_FOR_THE_ROSTER)) {
            visitor.has_given_up_roster = true;
            return false;
        }
    visitor.has_given_up_roster = false;
    return true;
}

static void find_bound_threads(vms_recording *recording, vms__bound_threads *found) {
    found->count = 0;
    for (vms_thread *thread = recording->threads; thread && found->count < VMS__MOST_BOUND_THREADS;
         thread = thread->next) {
        pthread_mutex_lock(&thread->lock);
        if (thread->os_thread == visitor.os_thread && !thread->takes_no_blocks &&
            !vms__thread_is_adopted(thread))
            found->all[found->count++] = thread;
        pthread_mutex_unlock(&thread->lock);
    }
}

const vms__bound_threads *vms__gate_threads(vms_recording *recording) {
    struct visitor *self = &visitor;
    uint32_t bindings = __atomic_load_n(&lane_of(self->os_thread)->bindings, __ATOMIC_SEQ_CST);
    if (VMS_LIKELY(self->knows_threads && self->bindings == bindings))
        return &self->threads;
    if (!vms__gate_lock_roster(recording))
        return NULL;
    find_bound_threads(recording, &self->threads);
    pthread_mutex_unlock(&recording->roster);
    self->knows_threads = true;
    self->bindings = bindings;
    return &self->threads;
}

void vms__gate_rebound(int os_thread) {
    __atomic_fetch_add(&lane_of(os_thread)->bindings, 1, __ATOMIC_SEQ_CST);
}

void vms__gate_forget(vms_thread *thread) {
    pthread_mutex_lock(&thread->lock);
    thread->takes_no_blocks = true;
    vms__gate_rebound(thread->os_thread);
    pthread_mutex_unlock(&thread->lock);
    if (__atomic_load_n(&admitting, __ATOMIC_SEQ_CST))
        await_departures();
}
