/* Reads the interpreter's memory from a thread that does not hold the global lock.
 *
 * That memory can be freed or unmapped at any moment, so the kernel does the reading: a bad address
 * is then a failed read, and never a crash. */
#ifndef VMSCOPE_PYTHON_PEEK_H
#define VMSCOPE_PYTHON_PEEK_H

#include "cpython.h"

#include <sys/uio.h>

typedef bool memory_reader(void *into, const void *from, size_t size);

memory_reader peek;

/* The memory_reader for a thread that holds the global lock. It cannot fail. */
memory_reader read_directly;

/* False where a sandbox forbids the system call. */
bool peek_works(void);

enum { GLIMPSE_PIECES = 24, GLIMPSE_BYTES = 4352 };

/* Copies of several pieces of memory, made in order and as close together in time as can be. */
typedef struct {
    struct iovec pieces[GLIMPSE_PIECES];
    size_t count;
    size_t copied; /* Short of the total if a piece was not mapped. */
    char bytes[GLIMPSE_BYTES];
} glimpse;

/* The caller keeps within GLIMPSE_PIECES and GLIMPSE_BYTES. */
static inline void glimpse_add(glimpse *to, uintptr_t start, size_t size) {
    to->pieces[to->count++] = (struct iovec){(void *)start, size};
}

void glimpse_take(glimpse *of);

/* Reads from the first piece that holds all the bytes asked for. False if none does. */
bool glimpse_read(const glimpse *from, uintptr_t address, void *into, size_t size);

#endif
