/* A C function for Python to call back. A built-in function would add a level of dispatch, and a
 * recursion check that fails when the program is at its limit. */
#ifndef VMSCOPE_PYTHON_CALLBACK_H
#define VMSCOPE_PYTHON_CALLBACK_H

#include "cpython.h"

/* NULL with an exception set. */
PyObject *callback_new(vectorcallfunc call);

/* As callback_new, with a reference to an object for the function to use. */
PyObject *callback_with_data(vectorcallfunc call, PyObject *data);

/* The `data` of `object`, borrowed, if it is a callback of `call`; or else NULL. */
PyObject *callback_data(PyObject *object, vectorcallfunc call);

#endif
