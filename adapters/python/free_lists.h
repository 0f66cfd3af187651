/* Keeps Python from reusing dead tuples, lists and dicts behind the allocator's back.
 *
 * Before 3.13 nothing announces such a reuse, so the new object would not be counted, and its bytes
 * would stay with whichever line had first allocated them. Needs the global lock. */
#ifndef VMSCOPE_PYTHON_FREE_LISTS_H
#define VMSCOPE_PYTHON_FREE_LISTS_H

#include "cpython.h"

/* `is_fresh` says whether an object is in the block that the allocator gave out last. */
void free_lists_disable(bool (*is_fresh)(const void *object));
void free_lists_restore(void);

#endif
