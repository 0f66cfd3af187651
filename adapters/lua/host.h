/* The process's one recording, and the states that take part in it. */
#ifndef VML_HOST_H
#define VML_HOST_H

#include "common/runtime.h"
#include "state.h"

/* Starts the recording, or joins it if `start` allows. Each success needs a vml_host_leave. */
vms_status vml_host_join(const vml_start *start, vms_recording **recording);

/* The last to leave stops the recording. */
vms_status vml_host_leave(vms_recording *recording);

/* Ticks and forks reach a state between these two. */
void vml_host_add(vml_state *state);
void vml_host_remove(vml_state *state);

/* vms_calibrate, with the loops of this state. */
void vml_host_calibrate(vml_state *state);

#endif
