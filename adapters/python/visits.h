/* The adapter's own OS threads get a thread state for each visit to Python. None is recorded. */
#ifndef VMSCOPE_PYTHON_VISITS_H
#define VMSCOPE_PYTHON_VISITS_H

#include "cpython.h"

/* Each makes one visit at a time. */
typedef enum { VISITOR_FOR_ATTACH, VISITOR_FOR_PAUSES, VISITORS } visitor_kind;

/* A state to give to PyEval_RestoreThread, or NULL if Python is not running. */
PyThreadState *visits_prepare(visitor_kind kind);

/* Lets go of the global lock, and frees the state. */
void visits_leave(PyThreadState *state);

bool visits_own(const PyThreadState *state);

#endif
