/* A copy of a thread's stack, taken without the global lock and without Ruby's help.
 *
 * Asking Ruby for a sample means an interrupt, and an interrupt throws every running frame out of
 * compiled code: a long loop would stay in the interpreter. So the stack is copied as plain words,
 * and only functions that have not been met before wait for the global lock to be named. */
#ifndef VMSCOPE_RUBY_SNAPSHOT_H
#define VMSCOPE_RUBY_SNAPSHOT_H

#include "functions.h"
#include "place.h"

typedef struct snapshot {
    size_t depth;
    bool cut;          /* The stack was deeper than the limit. */
    uintptr_t address; /* The instruction that a signal interrupted, or 0. */
    vms_fn phase;      /* The collector or the profiler, if the thread was in either; or 0. */
    frame_copy frames[];
} snapshot;

static inline size_t snapshot_size(size_t depth) {
    return sizeof(snapshot) + depth * sizeof(frame_copy);
}

/* Room for a resolved snapshot of PLACE_DEPTH frames. */
enum { SNAPSHOT_LOCATIONS = PLACE_DEPTH + 2 };

/* Copies the stack of the thread that a signal has interrupted. */
void snapshot_take_interrupted(snapshot *into, const vm_context *context);

/* Copies `limit` frames at most of another thread's stack. Needs cache_lock. The innermost frames
 * may be out of step if that thread is running. */
void snapshot_take_remote(snapshot *into, const vm_context *context, size_t limit);

/* Fills `stack` and `depth`. False if a function is not in the cache, and it is then (unknown).
 * Needs the global lock or cache_lock. */
bool snapshot_resolve(snapshot *from, vms_location *stack, size_t *depth);

#endif
