#ifndef VMSCOPE_PYTHON_RESULTS_H
#define VMSCOPE_PYTHON_RESULTS_H

#include "cpython.h"

/* A new reference to the class vmscope.Result. Must come before results_list. */
PyObject *results_make_type(void);

/* The recording's figures as a list of vmscope.Result, or NULL with an exception set. */
PyObject *results_list(vms_recording *recording, bool reset);

#endif
