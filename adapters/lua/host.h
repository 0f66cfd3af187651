/* The process's one recording, and the states that take part in it. */
#ifndef VML_HOST_H
#define VML_HOST_H

#include "runtime.h"
#include "state.h"

/* Starts the recording, or joins it if `start` allows. Each success needs a vml_host_leave. */
vms_status vml_host_join(const vml_start *start, vms_recording **recording);

/* The last to leave stops the recording. */
vms_status vml_host_leave(vms_recording *recording);

/* These begin and end the state's thread. Samples and forks reach it in between. */
void vml_host_add(vml_state *state, const char *name);
void vml_host_remove(vml_state *state);

/* Ticks look at hooks and the collector, so they must wait until those are set up. */
void vml_host_tick(vml_state *state, bool ticks);

/* The calling OS thread runs the state from now on. */
void vml_host_bind(vml_state *state);

/* For the first safe point after a fork. */
void vml_host_restart_in_child(vml_state *state);

/* vms_calibrate, with the loops of this state. */
void vml_host_calibrate(vml_state *state);

#endif
