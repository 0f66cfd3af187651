/* Stands in for a Python function in its class, to see its calls without a call hook.
 *
 * It adds no frame, runs none of the program's code, and passes for the function under isinstance
 * and inspect. Needs the global lock. */
#ifndef VMSCOPE_PYTHON_OBSERVED_METHOD_H
#define VMSCOPE_PYTHON_OBSERVED_METHOD_H

#include "threads.h"

typedef struct {
    PyObject *self;
    PyObject *argument; /* The first one after `self`, or NULL. */
    PyObject *result;   /* Afterwards; NULL if the function raised. */
    uint64_t kept;      /* For the observer. */
} observed_call;

/* Either may be NULL. They run inside own_work, on threads that are being recorded. */
typedef struct {
    void (*before)(py_thread *thread, observed_call *call);
    void (*after)(py_thread *thread, observed_call *call);
} observer;

/* Does nothing unless `type` is a class that itself has a plain function of that name. */
void observed_method_install(PyObject *type, const char *name, const observer *watching);

#endif
