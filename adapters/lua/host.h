/* The process's one recording, and the states that take part in it. */
#ifndef VML_HOST_H
#define VML_HOST_H

#include "runtime.h"
#include "state.h"

/* A recording and its members. One that `vmscope attach` has stopped lasts until they have left. */
typedef struct vml_group {
    vms_recording *recording;
    _Atomic ptrdiff_t heap_bytes;
    atomic_bool is_dismissed; /* Its states are to leave as soon as they run. */
    /* These are under the lock of host.c. */
    unsigned members;
    unsigned absent_members; /* Those whose threads a fork has left behind. */
    bool is_held;            /* See vml_host_hold. */
    bool lingers;            /* It goes on with no member, since the host may make more states. */
    bool has_stale_objects;  /* Those of the last state, which has closed. */
} vml_group;

/* Starts the recording, or joins it if `start` allows. Each success needs a vml_host_leave. */
vms_status vml_host_join(const vml_start *start, vml_group **group);

/* The last to leave stops the recording, unless it lingers and that state `is_closing`. */
vms_status vml_host_leave(vml_group *group, bool is_closing);

/* Joins as a member that is no state, so that the recording lasts until that leaves. */
vms_status vml_host_hold(vml_group **group);

unsigned vml_host_count_states(const vml_group *group);

/* Samples and forks reach the state between these two. */
void vml_host_add(vml_state *state, const vml_start *start);
void vml_host_remove(vml_state *state);

/* Ticks look at hooks and the collector, so they must wait until those are set up. */
void vml_host_tick(vml_state *state, bool ticks);

/* For a point where the state may run: the first after a fork starts the child's recording. */
static inline void vml_host_notice_fork(vml_state *state) {
    if (VML_LOAD(state->forked)) {
        VML_STORE(state->forked, false);
        vms_service_start(state->recording);
    }
}

/* vms_calibrate, with the loops of this state. */
void vml_host_calibrate(vml_state *state);

#endif
