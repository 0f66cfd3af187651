/* Records the blocks that the redirected allocators give and take back. Every function here keeps
 * errno, and may be called at any time. */
#ifndef VMSCOPE_RECORD_BLOCKS_BLOCKS_H
#define VMSCOPE_RECORD_BLOCKS_BLOCKS_H

#include "record/blocks/countdowns.h"
#include "record/heap/presence.h"
#include "record/thread.h"

typedef enum vms__followed {
    VMS__FOLLOWS_NONE,
    VMS__FOLLOWS_SAMPLED,
    VMS__FOLLOWS_ALL
} vms__followed;

/* What every call of the allocator reads (relaxed). */
typedef struct vms__block_filter {
    bool is_on;
    bool is_paused;
    uint8_t followed;
    uint64_t smallest_exact;
} vms__block_filter;

extern vms__block_filter vms__blocks __attribute__((visibility("hidden")));

/* True if a block is not to be recorded, as most are not. Ask once for each block. It uses no
 * thread-local variable. */
static inline bool vms__block_is_passed_over(size_t bytes) {
    return !VMS__PEEK(vms__blocks.is_on) || VMS__PEEK(vms__blocks.is_paused) ||
           (bytes < VMS__PEEK(vms__blocks.smallest_exact) && vms__countdown_passes_over(bytes));
}

/* For a block that vms__block_is_passed_over did not rule out: true if it is to be recorded. Ask
 * once. */
static inline bool vms__block_is_chosen(size_t bytes) {
    return bytes >= VMS__PEEK(vms__blocks.smallest_exact) || vms__countdown_chooses(bytes);
}

/* A block whose place in the program is known, and whose address is not known yet. */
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

/* Places and finishes a block that is to be recorded. Returns `address`, which may be NULL. */
void *vms__block_made(void *address, size_t bytes, vms_block_kind kind, void *caller);

static inline bool vms__block_may_be_tracked(const void *address) {
    uint8_t followed = VMS__PEEK(vms__blocks.followed);
    return followed == VMS__FOLLOWS_SAMPLED ? vms__may_be_present((uintptr_t)address)
                                            : followed && address;
}

void vms__block_forget(const void *address);

/* For each pause and resume. Needs the roster. */
void vms__blocks_follow_pause(bool is_paused);

#endif
