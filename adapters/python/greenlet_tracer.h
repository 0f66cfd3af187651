/* Hears of switches through greenlet.settrace, and leaves that hook to the program as well: it gets
 * and sets its own function as if there were no other. Needs the global lock. */
#ifndef VMSCOPE_PYTHON_GREENLET_TRACER_H
#define VMSCOPE_PYTHON_GREENLET_TRACER_H

#include "cpython.h"

/* The listener runs in the greenlet `target`, before that goes on. */
typedef void switch_listener(PyObject *origin, PyObject *target);

/* Takes the globals of greenlet. False if they are not as expected. */
bool greenlet_tracer_hook(PyObject *globals, switch_listener *listener);

/* Makes sure that the calling thread's switches are heard. Belongs inside own_work. */
void greenlet_tracer_attach(void);

#endif
