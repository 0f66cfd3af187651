/* What the reader refuses. docs/tables.md states the same figures. */
#ifndef VMSCOPE_READ_LIMITS_H
#define VMSCOPE_READ_LIMITS_H

#include "read/stream_index.h"

enum {
    LIMIT_PROCESSES = 1000000,
    LIMIT_NODES = 50000000,
    LIMIT_NAMES = 20000000, /* Definitions of functions, and of labels. */
    LIMIT_PIPE_BYTES = 1 << 30,
    LIMIT_NAME_BYTES = 4096,
    LIMIT_TEXT_BYTES = 1 << 16, /* Of a command line, a note or a meta value. */

    /* An array may be twice its records' size, and the model is built beside it. */
    MEMORY_PER_RECORD_BYTE = 4
};

/* The memory that this process could still use, within its resource limits. */
uint64_t limits_system_memory(void);

/* False once the records have reached the cap on memory. Code that makes records from the file's
 * rows must ask this after each row, and stop when it is false. */
static inline bool limits_fit(stream_index *index) {
    index->exhausted |= index->spent > index->memory_cap / MEMORY_PER_RECORD_BYTE;
    return !index->exhausted;
}

bool limits_check_memory(stream_index *index, const char *name, GError **error);

/* Fails if the file has too many processes, nodes or names. It only counts rows, so it is quick and
 * needs no memory. */
bool limits_check_counts(const stream_index *index, const char *name, GError **error);

#endif
