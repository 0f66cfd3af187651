/* The interpreter as a loaded program: the extent of its symbols, and what it imports. */
#ifndef VMSCOPE_PYTHON_SYMBOLS_H
#define VMSCOPE_PYTHON_SYMBOLS_H

#include "cpython.h"

/* The exported function or variable at `address`. The range is empty if there is none. */
address_range symbols_range_of(const void *address);

/* Sends the interpreter's calls of the C library's function `name` to `replacement`, for the life
 * of the process. Those of other libraries are not affected. False if it has no such import. */
bool symbols_redirect(const char *name, void *replacement);

#endif
