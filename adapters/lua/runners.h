/* A runner is a thread of the profile. It stands for an OS thread and whichever states that runs,
 * so its time counts once. A state that its host has attached by name has a runner to itself, which
 * moves with it. */
#ifndef VML_RUNNERS_H
#define VML_RUNNERS_H

#include "state.h"

typedef struct vml_runner {
    vms_thread *thread;
    _Atomic(vms_recording *) recording; /* NULL while the runner is not in use. */
    bool is_private;
    int os_thread;
    /* The OS thread's vml_this_thread and machine stack. All 0 until it has run a state. */
    _Atomic(const void *) identity;
    _Atomic uintptr_t stack_start, stack_size;

    uint32_t last_located; /* The serial of the state that last gave the thread a place. */
    unsigned misses;       /* Samples since one found a state by searching. See sampler.c. */
} vml_runner;

/* NULL for a thread that the host has begun for itself. Safe in signal handlers. */
vml_runner *vml_runner_of(const vms_thread *thread);

static inline bool vml_runner_has_on_stack(const vml_runner *runner, const void *address) {
    return (uintptr_t)address - VML_LOAD(runner->stack_start) < VML_LOAD(runner->stack_size);
}

/* Gives a state its first runner. `name` is for a new one, and NULL takes the OS thread's. */
void vml_runners_add(vml_state *state, const char *name, bool is_private);

/* Ends the state's runner if it is private. */
void vml_runners_remove(vml_state *state);

/* Begins to sample an OS thread that has yet to run a recorded state. */
void vml_runners_watch(vms_recording *recording, int os_thread);

/* For when the recording has stopped and its last state has left. */
void vml_runners_end_all(const vms_recording *recording);

void vml_runners_move(vml_state *state);

/* The calling OS thread runs the state from now on. This must come before any use of its `thread`.
 */
static inline void vml_runners_follow(vml_state *state) {
    if (VMS_UNLIKELY(VML_LOAD(state->runs_on) != vml_this_thread()))
        vml_runners_move(state);
}

void vml_runners_before_fork(void);
void vml_runners_after_fork(bool is_child);

#endif
