/* Runs empty calls in a private state, so that the recorder can time the hook. */
#ifndef VMJ_CALIBRATION_H
#define VMJ_CALIBRATION_H

#include <vmscope/recording.h>

/* A vms_host.calibration_loop. */
bool vmj_calibration_loop(void *context, vms_thread *probe, vms_cost cost, uint32_t count);
void vmj_calibration_close(void);

#endif
