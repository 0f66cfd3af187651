/* Keeps each state's samples on the OS thread that runs it. A host may make a state on one thread
 * and run it on another, or run several on one, and a forked child starts without the recorder's
 * threads.
 *
 * An OS thread's CPU time must be counted once, so only the state that it ran last is bound to it.
 * Binding restarts the sampler's timer. Where states take turns too quickly for that, one stays
 * bound, and its samples show the stack of its guest, the state that really runs. */
#ifndef VMJ_THREADS_H
#define VMJ_THREADS_H

#include "state.h"

/* What one OS thread knows. Either state may have left, or moved away. */
typedef struct vmj_seat {
    vmj_state *last, *bound;
    uint64_t spent_until_ns; /* Each change of `bound` moves it on. */
} vmj_seat;

extern _Thread_local vmj_seat vmj_own_seat __attribute__((visibility("hidden")));

/* These bracket the life of the state's `thread`. vmj_threads_start gives what vmj_threads_move
 * does. */
const vmj_global *vmj_threads_start(vmj_state *state);
void vmj_threads_stop(vmj_state *state);

/* Gives the state that ran here before if that is in the middle of a call, and else NULL. */
const vmj_global *vmj_threads_move(vmj_state *state);

static inline bool vmj_threads_is_here(const vmj_state *state) {
    return vmj_own_seat.last == state && state->binding.at_home_in == &vmj_own_seat;
}

/* Call it wherever the VM has called the adapter. */
static inline void vmj_threads_follow(vmj_state *state) {
    if (VMS_UNLIKELY(!vmj_threads_is_here(state)))
        vmj_threads_move(state);
}

/* Goes back to what vmj_threads_move gave. */
void vmj_threads_return_to(const vmj_global *outer);

/* For the recorder's on_tick. */
void vmj_threads_tick(vmj_state *state);

#endif
