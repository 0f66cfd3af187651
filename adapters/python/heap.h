/* The size of Python's heap, for the timeline: the arenas that hold small objects, and the larger
 * blocks that its allocators pass on to malloc. */
#ifndef VMSCOPE_PYTHON_HEAP_H
#define VMSCOPE_PYTHON_HEAP_H

#include "cpython.h"

enum { HEAP_ARENA_SIZE = 1 << 20 };

/* Comes before any other allocator hook. The size stays unavailable unless Python's usual
 * allocators are in place. The hook stays for the life of the process. */
void heap_install(void);
void heap_uninstall(void);

/* For an arena that was made or freed. Any thread. */
void heap_change(int64_t bytes);

/* The host's on_flush. */
void heap_publish(void *context);

#endif
