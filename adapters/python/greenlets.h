/* Greenlets as tasks. One awaits when it switches to gevent's hub, and is otherwise only parked.
 *
 * A thread's main greenlet is the thread itself, until it first switches to a hub. From then on the
 * hub is, since its waits are the event loop's. Needs the global lock. */
#ifndef VMSCOPE_PYTHON_GREENLETS_H
#define VMSCOPE_PYTHON_GREENLETS_H

#include "cpython.h"

/* Takes the globals of greenlet. */
void greenlets_hook(PyObject *globals);

void greenlets_forget_all(void);

#endif
