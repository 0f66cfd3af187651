/* Watches the chunks that Python keeps its frames in, through the arena allocator.
 *
 * A thread state gets its first chunk just before its first frame, on its own thread and with the
 * global lock. That is the one moment that every thread announces, whoever started it. */
#ifndef VMSCOPE_PYTHON_DATA_STACK_H
#define VMSCOPE_PYTHON_DATA_STACK_H

#include "cpython.h"

/* The hook stays for the life of the process. */
void data_stack_install(void);

/* How many chunks have been freed, by all threads together. */
uint64_t data_stack_frees(void);

/* In between, no other thread unmaps a chunk. A program that embeds Python can run a thread state
 * on another thread than the one that is interrupted for it. Safe in signal handlers. */
void data_stack_hold(void);
void data_stack_release(void);

#endif
