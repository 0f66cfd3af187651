/* Where the requests of Django, Flask and Starlette begin, get their routes and end. None of them
 * announces a route, so public methods are observed. One that a release lacks is passed over. */
#ifndef VMSCOPE_PYTHON_FRAMEWORKS_H
#define VMSCOPE_PYTHON_FRAMEWORKS_H

#include "cpython.h"

/* For any module whose code has run. Needs the global lock, and own_work. */
void frameworks_hook(PyObject *module_name, PyObject *globals);

#endif
