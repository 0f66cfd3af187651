/* How far the recorded heap accounts for resident memory, and what holds its objects. */
#ifndef VMSCOPE_ANALYZE_HEAP_H
#define VMSCOPE_ANALYZE_HEAP_H

#include "read/model.h"

/* The two peaks of one process. They need not have come at the same moment. */
typedef struct heap_cover {
    uint64_t heap_bytes;
    uint64_t resident_bytes;
    uint64_t unexplained_bytes; /* 0 if the heap is the larger, as when pages were never touched. */
    bool estimated;
} heap_cover;

/* For the process with the most resident memory. False if either peak is unknown, or a filter keeps
 * only part of the heap. */
bool heap_cover_of(const model *profile, heap_cover *cover);

/* The chain that holds the most of what a function made, or NULL. `line` may be 0 and `type` NULL,
 * for any. */
const char *heap_main_holder(const model *profile, uint32_t function, uint32_t line,
                             const char *type);

#endif
