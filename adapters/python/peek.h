/* Reads the interpreter's memory from a thread that does not hold the global lock.
 *
 * That memory can be freed or unmapped at any moment, so the kernel does the reading: a bad address
 * is then a failed read, and never a crash. */
#ifndef VMSCOPE_PYTHON_PEEK_H
#define VMSCOPE_PYTHON_PEEK_H

#include "cpython.h"

typedef bool memory_reader(void *into, const void *from, size_t size);

memory_reader peek;

/* The memory_reader for a thread that holds the global lock. It cannot fail. */
memory_reader read_directly;

typedef struct {
    void *into;
    const void *from;
    size_t size;
} peek_request;

/* Two reads, as close together in time as they can be. */
bool peek_both(peek_request first, peek_request second);

/* False where a sandbox forbids the system call. */
bool peek_works(void);

#endif
