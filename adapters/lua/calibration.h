/* Lets the recorder measure what the hook and the allocator cost, in a private Lua state. */
#ifndef VML_CALIBRATION_H
#define VML_CALIBRATION_H

#include "state.h"

/* See vms_host.calibration_loop. The private state is set up like `model`, which then owns it. */
bool vml_calibration_loop(vml_state *model, vms_thread *trial, vms_cost cost, uint32_t count);

void vml_calibration_close(vml_state *model);

#endif
