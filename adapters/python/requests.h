/* Requests as regions. One opens when the application is called, becomes a region once its route is
 * known, and closes when the application is done. Needs the global lock. */
#ifndef VMSCOPE_PYTHON_REQUESTS_H
#define VMSCOPE_PYTHON_REQUESTS_H

#include "threads.h"

/* `key` is the ASGI scope or WSGI environment, and `method` may be anything. Gives the request's
 * number, or 0 if this is one that an outer application has opened. */
uint64_t requests_open(py_thread *thread, const PyObject *key, PyObject *method);

/* Each of these is for the request with that key, which may be NULL, or else for the one that the
 * running task or thread works on. They do nothing to a request that has its name. */
void requests_add_prefix(py_thread *thread, const PyObject *key, PyObject *prefix);

/* Names the request after its method, its prefixes and `route`. A NULL route means that none
 * matched. */
void requests_name(py_thread *thread, const PyObject *key, const char *route);

/* `thread` may be NULL. */
void requests_close(py_thread *thread, uint64_t number);

/* For the running task, as it finishes. Its coroutine may be the application's own, and live on. */
void requests_close_with_task(py_thread *thread);

void requests_forget_all(void);

#endif
