/* Chains of generators and coroutines that await each other, and the moments when C code resumes
 * one. Needs the global lock. */
#ifndef VMSCOPE_PYTHON_COROUTINES_H
#define VMSCOPE_PYTHON_COROUTINES_H

#include "cpython.h"

/* The frames that were entered ahead of Python's events, outermost first. */
typedef struct {
    py_frame **frames;
    size_t count;
} throw_path;

/* Who hears that C code resumes a generator or a coroutine, or throws into one. */
typedef struct {
    bool (*begin_turn)(PyObject *coroutine); /* If this is true, `end_turn` follows. */
    void (*end_turn)(PyObject *coroutine, PyObject *result);
    throw_path (*before_throw)(PyObject *generator);
    void (*after_throw)(throw_path path);
} coroutine_listener;

void coroutines_init(const coroutine_listener *listener);

/* From now on, objects of this type tell the listener when they are resumed from outside. It is the
 * type of generators or of coroutines. */
void coroutines_watch(PyTypeObject *type);

/* The frame of a generator or coroutine that is neither running nor finished, or else NULL. */
py_frame *coroutines_frame(PyObject *object);

/* The same for the object that such a frame is awaiting or yielding from. */
py_frame *coroutines_awaited(py_frame *frame);

#endif
