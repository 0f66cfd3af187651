#include "state.h"

#include <pthread.h>
#include <sys/mman.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static vmj_state *spares[VMJ_MAX_STATES];
static size_t spare_count;

/* Most of a state is room for deep stacks, and only the pages that are touched cost memory. */
static void wipe(vmj_state *state) {
    if (madvise(state, sizeof *state, MADV_DONTNEED) != 0) /* The process has locked its pages. */
        memset(state, 0, sizeof *state);
}

static vmj_state *blank_state(void) {
    if (spare_count) {
        wipe(spares[--spare_count]);
        return spares[spare_count];
    }
    void *pages = mmap(NULL, sizeof(vmj_state), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    madvise(pages, sizeof(vmj_state), MADV_NOHUGEPAGE);
    return pages;
}

static void take_lock(void) { pthread_mutex_lock(&lock); }
static void release_lock(void) { pthread_mutex_unlock(&lock); }
static void watch_forks(void) { pthread_atfork(take_lock, release_lock, release_lock); }

vmj_state *vmj_state_new(vmj_global *global) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    take_lock();
    size_t home = vmj_home_of(global), distance = 0;
    while (distance < VMJ_MAX_STATES && vmj_slots[(home + distance) % VMJ_MAX_STATES].is_taken)
        distance++;
    vmj_state *state = distance < VMJ_MAX_STATES ? blank_state() : NULL;
    if (state) {
        state->global = global;
        state->slot = (home + distance) % VMJ_MAX_STATES;
        vmj_slots[state->slot].is_taken = true;
        vmj_slots[state->slot].state = state;
        if (distance > vmj_slots[home].reach)
            vmj_slots[home].reach = (uint16_t)distance;
    }
    release_lock();
    return state;
}

void vmj_state_publish(vmj_state *state) { vmj_slots[state->slot].global = state->global; }

void vmj_states_each(void (*visit)(vmj_state *state, void *context), void *context) {
    take_lock();
    for (size_t i = 0; i < VMJ_MAX_STATES; i++)
        if (vmj_slots[i].global)
            visit(vmj_slots[i].state, context);
    release_lock();
}

void vmj_state_free(vmj_state *state, bool keeps_slot) {
    take_lock();
    vmj_slots[state->slot].global = NULL;
    vmj_slots[state->slot].is_taken = keeps_slot;
    wipe(state);
    spares[spare_count++] = state;
    release_lock();
}
