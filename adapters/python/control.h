/* Starts and stops the recording, and puts in and takes out the hooks that it needs. */
#ifndef VMSCOPE_PYTHON_CONTROL_H
#define VMSCOPE_PYTHON_CONTROL_H

#include "session.h"

typedef struct {
    const vms_options *options; /* NULL for those of `vmscope run`. */
    PyObject *own_file;
    PyObject *standard_library;
    PyObject *libraries; /* A list of folders, that one included. */
    int jit_enabled;
} start_request;

/* On failure a Python exception is set, or else vms_error has the reason. */
vms_status control_start(const start_request *request);
vms_status control_stop(void);

#endif
