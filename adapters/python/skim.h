/* With sampled allocations, passes over most blocks and frees in a few instructions, before it
 * is even known which thread is running. Needs the global lock, and is never started in a build
 * that has none. The hooks still write to its state, which each thread then has for itself. */
#ifndef VMSCOPE_PYTHON_SKIM_H
#define VMSCOPE_PYTHON_SKIM_H

#include "parallel.h"

enum {
    SKIM_PLACES = 1 << 16,
    SKIM_BYTES_PER_PLACE = 16,
    SKIM_LARGEST_RECYCLED = 1024 /* No larger object is taken to come from a free list. */
};

/* All zero passes over nothing. */
typedef struct {
    size_t largest; /* Of the blocks that are sampled here. 0 when none is. */
    int64_t countdown;
    uintptr_t passed; /* The last block that was passed over, until an object is made in it. */
    size_t passed_bytes;

    /* Objects from free lists have a countdown of their own. Finding an object's size takes too
     * long, so each counts as the largest, and one that holds a point is then looked at. */
    int64_t object_countdown;
    bool skips_objects; /* False too while a block waits for the object that is made in it. */

    /* A bit is set if no recorded block, nor an object in one, starts at its place. Neighbouring
     * addresses share a cache line, where a hash would give each address in use one of its own. */
    uint64_t is_vacant[SKIM_PLACES / 64];
} skim_state;

MODULE_WIDE PER_THREAD skim_state skim;

/* Does nothing unless allocations are sampled, at a rate that leaves every recycled object small.
 */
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

/* Ask once for each new object. If this is false, skim_chooses_object must follow. */
static inline bool skim_passes_over_object(void) {
    if (VMS_UNLIKELY(!skim.skips_objects || skim.object_countdown < SKIM_LARGEST_RECYCLED))
        return false;
    skim.object_countdown -= SKIM_LARGEST_RECYCLED;
    skim.passed_bytes = 0;
    return true;
}

/* `recycled_bytes` is 0 for an object that cannot have come from a free list. True for all others
 * if nothing is sampled here. */
bool skim_chooses_object(const void *object, size_t recycled_bytes);

static inline size_t skim_place_of(uintptr_t address) {
    return address / SKIM_BYTES_PER_PLACE % SKIM_PLACES;
}

/* For a block, or the object in one. */
static inline bool skim_knows_unrecorded(const void *address) {
    size_t place = skim_place_of((uintptr_t)address);
    return VMS_LIKELY(skim.is_vacant[place / 64] >> place % 64 & 1);
}

/* For each block that is recorded, of any size, and for its free. */
void skim_remember(const void *block);
void skim_forget(const void *block);

#endif
