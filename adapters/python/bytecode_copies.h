/* Without the global lock, each thread specialises a copy of its own of a function's bytecode, and
 * its frames point into that. Copy 0 is the one inside the code object, and otherwise the only one.
 *
 * These turn a frame_offset into a position, for a thread that may not trust `code`. The result is
 * out of range if that fails. */
#ifndef VMSCOPE_PYTHON_BYTECODE_COPIES_H
#define VMSCOPE_PYTHON_BYTECODE_COPIES_H

#include "cpython.h"

#if FREE_THREADED

/* Safe in signal handlers. */
ptrdiff_t bytecode_position(const PyCodeObject *code, int copy, ptrdiff_t offset);

/* As bytecode_position, but mostly without a system call. The code is `length` units long. Needs
 * codes_lock. */
ptrdiff_t bytecode_position_quickly(const PyCodeObject *code, int copy, ptrdiff_t offset,
                                    size_t length);

#else

#define bytecode_position(code, copy, offset) (offset)
#define bytecode_position_quickly(code, copy, offset, length) (offset)

#endif

#endif
