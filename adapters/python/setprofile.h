/* Keeps sys.setprofile behaving as it does when calls are not being recorded. */
#ifndef VMSCOPE_PYTHON_SETPROFILE_H
#define VMSCOPE_PYTHON_SETPROFILE_H

#include "cpython.h"

/* `own_function` is the adapter's profile function, or NULL. Needs the global lock. */
void setprofile_install(Py_tracefunc own_function);

bool setprofile_is_own(const PyThreadState *state);

/* For each class whose methods the program calls. If it is cProfile's, the adapter's own profile
 * function is put back as soon as that is disabled. */
void setprofile_watch_class(const PyTypeObject *type);

#endif
