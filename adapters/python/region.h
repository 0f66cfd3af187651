#ifndef VMSCOPE_PYTHON_REGION_H
#define VMSCOPE_PYTHON_REGION_H

#include "cpython.h"

/* The class vmscope.region. It is written in C because a region ends with the frame that began it,
 * and a Python __enter__ would be that frame. */
extern PyTypeObject region_type;

#endif
