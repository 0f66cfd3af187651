/* Chains of generators and coroutines that await each other, and the moments when C code resumes
 * one. Needs the global lock. */
#ifndef VMSCOPE_PYTHON_COROUTINES_H
#define VMSCOPE_PYTHON_COROUTINES_H

#include "cpython.h"

/* From now on, objects of this type tell asyncio_tasks and throws when they are resumed from
 * outside. It is the type of generators or of coroutines. */
void coroutines_watch(PyTypeObject *type);

/* The frame of a generator or coroutine that is neither running nor finished, or else NULL. */
py_frame *coroutines_frame(PyObject *object);

/* The same for the object that such a frame is awaiting or yielding from. */
py_frame *coroutines_awaited(py_frame *frame);

#endif
