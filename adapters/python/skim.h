/* With sampled allocations, passes over most blocks and frees in a few instructions, before it
 * is even known which thread is running. Needs the global lock, and is never started in a build
 * that has none. The hooks still write to its state, which each thread then has for itself. */
#ifndef VMSCOPE_PYTHON_SKIM_H
#define VMSCOPE_PYTHON_SKIM_H

#include "parallel.h"

enum { SKIM_FILTER_BITS = 15 };

typedef struct {
    size_t largest; /* Of the blocks that are sampled here. 0 when none is. */
    int64_t countdown;
    uintptr_t passed; /* The last block that was passed over, until an object is made in it. */
    size_t passed_bytes;
    uint8_t filter[1 << SKIM_FILTER_BITS]; /* How many recorded blocks have each hash. */
} skim_state;

MODULE_WIDE PER_THREAD skim_state skim;

/* Does nothing unless allocations are sampled, at a rate that leaves any block small. */
void skim_start(void);
void skim_stop(void);

static inline bool skim_samples(size_t bytes) { return bytes - 1 < skim.largest; }

/* Ask once for each block. If this is false and skim_samples is true, skim_next_gap must follow. */
static inline bool skim_passes_over(const void *block, size_t bytes) {
    if (!skim_samples(bytes) || VMS_UNLIKELY((skim.countdown -= (int64_t)bytes) < 0))
        return false;
    skim.passed = (uintptr_t)block;
    skim.passed_bytes = bytes;
    return true;
}

void skim_next_gap(void);

static inline uint8_t *skim_count_of(const void *block) {
    return &skim.filter[(uintptr_t)block * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SKIM_FILTER_BITS)];
}

static inline bool skim_knows_unrecorded(const void *block) {
    return skim.largest && VMS_LIKELY(!*skim_count_of(block));
}

/* For each block that is recorded, of any size, and for its free. */
void skim_remember(const void *block);
void skim_forget(const void *block);

#endif
