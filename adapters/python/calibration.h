/* Measures what the hooks cost, with small Python loops that run from inside a hook.
 *
 * Signal handlers and other threads can run inside any Python code. So the loops run only as a
 * function starts, where Python lets them in anyway. Python 3.11 is not measured: its hook slows
 * every instruction, which no cost per call describes. */
#ifndef VMSCOPE_PYTHON_CALIBRATION_H
#define VMSCOPE_PYTHON_CALIBRATION_H

#include "threads.h"

/* False with an exception set. */
bool calibration_install(void);

/* Takes the first measurements, for a program that then calls no Python function. False with an
 * exception set. */
bool calibration_begin(void);

/* The host's calibration_loop. */
bool calibration_loop(void *context, vms_thread *trial, vms_cost cost, uint32_t count);

/* Other threads and signal handlers can run meanwhile. So `thread` may be gone afterwards, and the
 * result is false if the hook has to pass on an exception, such as KeyboardInterrupt. */
bool calibrate(py_thread *thread);

static inline bool calibrate_if_due(py_thread *thread) {
    return !vms_calibration_due(thread->target) || calibrate(thread);
}

#endif
