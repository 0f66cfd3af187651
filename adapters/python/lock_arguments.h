/* The arguments of a lock's `acquire`, in this version's calling convention. */
#ifndef VMSCOPE_PYTHON_LOCK_ARGUMENTS_H
#define VMSCOPE_PYTHON_LOCK_ARGUMENTS_H

#include "patch.h"

#if PYTHON_FROM(15)
#define LOCK_CONVENTION METH_FAST_KEYWORDS
#define LOCK_ENTRY fast_keywords
#define LOCK_PARAMETERS PyObject *const *arguments, Py_ssize_t count, PyObject *keywords
#define LOCK_ARGUMENTS arguments, count, keywords
#define LOCK_ARGUMENTS_IN(tuple) &PyTuple_GET_ITEM(tuple, 0), PyTuple_GET_SIZE(tuple), NULL
#else
#define LOCK_CONVENTION METH_TUPLE_KEYWORDS
#define LOCK_ENTRY keywords
#define LOCK_PARAMETERS PyObject *arguments, PyObject *keywords
#define LOCK_ARGUMENTS arguments, keywords
#define LOCK_ARGUMENTS_IN(tuple) tuple, NULL
#endif

/* True if `acquire` would block for a lock that is held. False also for arguments that Python might
 * refuse, so that it gets to refuse them. */
bool lock_arguments_allow_wait(LOCK_PARAMETERS);

#endif
