/* With calls, gives a generator its real callers while an exception is thrown into it.
 *
 * Python hands the exception straight to the innermost of a chain of generators, and tells the
 * hooks of each outer one only if that has to go on. Needs the global lock. */
#ifndef VMSCOPE_PYTHON_THROWS_H
#define VMSCOPE_PYTHON_THROWS_H

#include "cpython.h"

/* The frames that were entered ahead of Python's events, outermost first. */
typedef struct {
    py_frame **frames;
    size_t count;
} throw_path;

void throws_install(void);
void throws_forget_all(void);

/* These go around the throw. */
throw_path throws_begin(PyObject *generator);
void throws_end(throw_path path);

bool throws_any_entered(void);

/* True, once, for a frame that is on the recorder's stack already. */
bool throws_claim(const py_frame *frame);

#endif
