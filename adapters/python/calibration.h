/* Measures what the hooks cost, with small Python loops that run from inside a hook. */
#ifndef VMSCOPE_PYTHON_CALIBRATION_H
#define VMSCOPE_PYTHON_CALIBRATION_H

#include "threads.h"

/* False with an exception set. */
bool calibration_install(void);

/* The host's calibration_loop. */
bool calibration_loop(void *context, vms_thread *probe, vms_cost cost, uint32_t count);

/* Other threads and signal handlers can run meanwhile. So `thread` may be gone afterwards, and the
 * result is false if the hook has to pass on an exception, such as KeyboardInterrupt. */
bool calibrate(py_thread *thread);

static inline bool calibrate_if_due(py_thread *thread) {
    return !vms_calibration_due(thread->probe) || calibrate(thread);
}

#endif
