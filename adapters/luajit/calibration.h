/* Runs empty calls in a private state, so that the recorder can time the hook. */
#ifndef VMJ_CALIBRATION_H
#define VMJ_CALIBRATION_H

#include "tracker.h"

/* vms_calibrate, which calls the loop. */
void vmj_calibrate(vmj_state *state);
bool vmj_is_calibrating(void);
bool vmj_calibration_loop(void *context, vms_thread *trial, vms_cost cost, uint32_t count);
void vmj_calibration_close(vmj_state *state);

#endif
