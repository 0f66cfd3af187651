/* Measures what the hooks add to a call, so that reports can take it out. */
#ifndef VMSCOPE_RUBY_CALIBRATION_H
#define VMSCOPE_RUBY_CALIBRATION_H

#include "session.h"

/* Call it before the first call hook is added. */
void calibration_prepare(void);

/* Calibrates the running thread, if that is due. Not for hooks, inside which no event fires. */
void calibration_run(void);

/* The host's calibration_loop. */
bool calibration_loop(void *unused, vms_thread *probe, vms_cost cost, uint32_t count);

#endif
