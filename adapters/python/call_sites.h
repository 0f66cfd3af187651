/* Where a call instruction keeps what it calls.
 *
 * The callable and its arguments stay on the frame's value stack until a C function has returned.
 * The top of that stack is in a register, but its depth at each instruction follows from the code.
 */
#ifndef VMSCOPE_PYTHON_CALL_SITES_H
#define VMSCOPE_PYTHON_CALL_SITES_H

#include "cpython.h"

typedef struct {
    uint16_t slot;     /* In `localsplus`, the first of the two for the callable and `self`. */
    uint8_t arguments; /* How many of the slots after those two are sure to hold an object. */
} call_site;

/* False if the instruction at `position` is no call, or its depth cannot be told. `code` may be
 * garbage. Safe in signal handlers. */
bool call_site_at(const PyCodeObject *code, ptrdiff_t position, call_site *site);

#endif
