/* Records the blocks that the redirected allocators give and take back. Every function here keeps
 * errno, and may be called at any time. */
#ifndef VMSCOPE_RECORD_BLOCKS_BLOCKS_H
#define VMSCOPE_RECORD_BLOCKS_BLOCKS_H

#include "record/thread.h"

typedef enum vms__followed {
    VMS__FOLLOWS_NONE,
    VMS__FOLLOWS_SAMPLED,
    VMS__FOLLOWS_ALL
} vms__followed;

/* What every call of the allocator reads (relaxed). */
typedef struct vms__block_filter {
    bool is_on;
    uint8_t followed;
    uint64_t smallest_exact;
} vms__block_filter;

extern vms__block_filter vms__blocks __attribute__((visibility("hidden")));
extern _Thread_local int64_t vms__block_countdown __attribute__((visibility("hidden")));

bool vms__block_sampled(size_t bytes);

/* Ask once for each block. */
static inline bool vms__block_wanted(size_t bytes) {
    return VMS__PEEK(vms__blocks.is_on) &&
           (bytes >= VMS__PEEK(vms__blocks.smallest_exact) ||
            ((vms__block_countdown -= (int64_t)bytes) < 0 && vms__block_sampled(bytes)));
}

/* A block between being placed and getting its address. */
typedef struct vms__placed_block {
    vms_block block;
    vms_recording *recording;
    vms_thread *thread;
    vms__detail *detail; /* NULL if the VM has located it. */
} vms__placed_block;

/* Fill in `block` first. If this is true, vms__block_finish must follow, with NULL for a failure.
 */
bool vms__block_place(vms__placed_block *placed);
void vms__block_finish(vms__placed_block *placed, void *address);

/* Both at once, for a block that is wanted. Gives `address`, which may be NULL. */
void *vms__block_made(void *address, size_t bytes, vms_block_kind kind, void *caller);

static inline bool vms__block_may_be_tracked(const void *address) {
    uint8_t followed = VMS__PEEK(vms__blocks.followed);
    return followed == VMS__FOLLOWS_SAMPLED ? VMS__PEEK(*vms__presence_of((uintptr_t)address))
                                            : followed && address;
}

void vms__block_forget(const void *address);

#endif
