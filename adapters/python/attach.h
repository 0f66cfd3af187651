/* Starts and stops the recording for `vmscope attach`, from threads that are not the program's. */
#ifndef VMSCOPE_PYTHON_ATTACH_H
#define VMSCOPE_PYTHON_ATTACH_H

#include "cpython.h"

/* True for the state of such a thread, which stays out of the profile. */
bool attach_is_own_state(const PyThreadState *state);

#endif
