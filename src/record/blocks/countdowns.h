/* Each OS thread's countdown of bytes to its next sampled block.
 *
 * In a module that was loaded late, reaching a thread-local variable costs more than all the rest
 * of a malloc that is passed over. So a thread first tries a slot that its thread pointer chooses.
 * A later thread with the same pointer carries on with that countdown, which biases nothing. */
#ifndef VMSCOPE_RECORD_BLOCKS_COUNTDOWNS_H
#define VMSCOPE_RECORD_BLOCKS_COUNTDOWNS_H

#include "base/shared.h"
#include "base/support.h"
#include "processor/machine.h"

enum { VMS__COUNTDOWN_SLOT_BITS = 8 };

typedef struct vms__countdown {
    /* The thread pointer of the thread that took the slot. It is set once, and only that thread
     * uses the other fields. */
    _Alignas(64) uintptr_t owner;
    int64_t bytes;
    uint64_t random;
    uint32_t start; /* The number of the recording that the countdown belongs to. */
} vms__countdown;

extern vms__countdown vms__countdowns[1 << VMS__COUNTDOWN_SLOT_BITS]
    __attribute__((visibility("hidden")));

static inline vms__countdown *vms__countdown_slot(uintptr_t thread) {
    return &vms__countdowns[vms__hash_bits(thread, VMS__COUNTDOWN_SLOT_BITS)];
}

/* True if the block has been counted, and is not chosen. It uses no thread-local variable. */
static inline bool vms__countdown_passes_over(size_t bytes) {
    uintptr_t thread = vms__thread_pointer();
    vms__countdown *own = vms__countdown_slot(thread);
    if (VMS_UNLIKELY(VMS__PEEK(own->owner) != thread || VMS__PEEK(own->bytes) < (int64_t)bytes))
        return false;
    VMS__BUMP(own->bytes, -(int64_t)bytes);
    return true;
}

/* Counts a block that vms__countdown_passes_over did not, and is true if it is chosen. */
bool vms__countdown_chooses(size_t bytes);

/* For a new recording. */
void vms__countdowns_start(uint64_t rate);

#endif
