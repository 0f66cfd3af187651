/* With calls, gives a generator its real callers while an exception is thrown into it.
 *
 * Python hands the exception straight to the innermost of a chain of generators, and tells the
 * hooks of each outer one only if that has to go on. Needs the global lock. */
#ifndef VMSCOPE_PYTHON_THROWS_H
#define VMSCOPE_PYTHON_THROWS_H

#include "coroutines.h"

void throws_install(void);

/* These go around the throw. */
throw_path throws_begin(PyObject *generator);
void throws_end(throw_path path);

#endif
