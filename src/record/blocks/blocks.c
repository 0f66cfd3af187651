#include "record/blocks/blocks.h"

#include "base/error.h"
#include "os/errno_guard.h"
#include "os/own_memory.h"
#include "record/blocks/allocators.h"
#include "record/blocks/gate.h"
#include "record/blocks/mappings.h"
#include "record/blocks/sites.h"
#include "record/heap/alloc_sampling.h"
#include "record/heap/births.h"
#include "record/heap/nursery.h"
#include "record/tree/frames.h"

vms__block_filter vms__blocks;

/* These change only while the gate is closed. */
static vms_block_host block_host;
static vms_label malloc_label, mmap_label;

/* A recording that starts paused has no block whose free it could miss, until it first resumes. */
static uint8_t followed_once_resumed;

/* A forked child may be about to call exec, so malloc does not begin its stream. */
static bool takes_blocks(uint32_t mode) {
    return !(mode & (VMS__MODE_STOPPED | VMS__MODE_FORKED | VMS__MODE_PAUSED));
}

/* Sets `placed->thread`, which stays NULL if none is bound to this OS thread. */
static vms_block_verdict ask_host(vms__placed_block *placed, const vms__bound_threads *threads) {
    for (size_t i = 0; i < threads->count; i++) {
        if (!takes_blocks(VMS__ACQUIRE(threads->all[i]->head.detour)))
            continue;
        placed->thread = threads->all[i];
        vms_block_verdict verdict =
            block_host.on_block
                ? block_host.on_block(block_host.context, placed->thread, &placed->block)
                : VMS_BLOCK_WALK;
        if (verdict != VMS_BLOCK_ELSEWHERE)
            return verdict;
    }
    return VMS_BLOCK_WALK;
}

static bool find_place(vms__placed_block *placed) {
    vms_recording *recording = placed->recording;
    if (!takes_blocks(VMS__ACQUIRE(recording->mode)))
        return false;
    const vms__bound_threads *threads = vms__gate_threads(recording);
    if (!threads) {
        vms__lose(&recording->notes, VMS__LOSS_BLOCKS, 1);
        return false;
    }
    vms_block *block = &placed->block;
    block->type = block->kind == VMS_BLOCK_MAPPING ? mmap_label : malloc_label;
    vms_block_verdict verdict = ask_host(placed, threads);
    block->flags = VMS_OBJECT_NATIVE | (block->flags & (VMS_OBJECT_PART | VMS_OBJECT_PROVISIONAL)) |
                   (recording->host.flags & VMS_HOST_MUTABILITY ? VMS_OBJECT_MUTABLE : 0);
    /* A block that will be claimed as the buffer of an object must have the same stack as objects
     * get. */
    if (verdict == VMS_BLOCK_LOCATED && vms__weaves(recording) &&
        !placed->thread->is_located_natively && !(block->flags & VMS_OBJECT_PROVISIONAL)) {
        vms__forget_location(placed->thread);
        verdict = VMS_BLOCK_WALK;
    }
    if (verdict != VMS_BLOCK_WALK)
        return verdict == VMS_BLOCK_LOCATED;
    placed->detail = placed->thread ? vms__site_by_walk(placed->thread, block)
                                    : vms__site_of_outsider(recording, block, &placed->thread);
    return placed->detail;
}

bool vms__block_place(vms__placed_block *placed) {
    VMS__KEEP_ERRNO;
    if (!(placed->recording = vms__gate_enter()))
        return false;
    if (find_place(placed))
        return true;
    vms__gate_leave();
    return false;
}

/* Every mapping is recorded, with no sampling. It gets a weight of its own, so that a part of it
 * can be unmapped later. */
static void record_block(const vms__placed_block *placed, uintptr_t address) {
    const vms_block *block = &placed->block;
    vms_thread *thread = placed->thread;
    uint64_t weight = block->kind == VMS_BLOCK_MAPPING ? block->bytes : 0;
    if (thread && placed->detail) {
        pthread_mutex_lock(&thread->lock);
        vms__birth(thread, placed->detail, address, block->bytes, weight);
        pthread_mutex_unlock(&thread->lock);
    } else if (vms__event_begin(thread)) {
        vms__birth_here(thread, address, block->bytes, weight, block->type, block->line,
                        block->flags);
    }
    if (weight)
        vms__mappings_add(placed->recording, address, block->bytes);
}

void vms__block_finish(vms__placed_block *placed, void *address) {
    VMS__KEEP_ERRNO;
    if (address)
        record_block(placed, (uintptr_t)address);
    else if (!placed->detail)
        vms__forget_location(placed->thread);
    vms__gate_leave();
}

void *vms__block_made(void *address, size_t bytes, vms_block_kind kind, void *caller) {
    vms__placed_block placed = {.block = {kind, bytes, .caller = (uintptr_t)caller}};
    if (address && vms__block_place(&placed))
        vms__block_finish(&placed, address);
    return address;
}

void vms__block_forget(const void *address) {
    VMS__KEEP_ERRNO;
    vms_recording *recording = address ? vms__gate_enter() : NULL;
    if (!recording)
        return;
    bool counted = !(VMS__PEEK(recording->mode) & VMS__MODE_PAUSED);
    vms__spin_lock(&recording->live.lock);
    vms__live_death(&recording->live, (uintptr_t)address, 0, VMS_FREED_DIRECTLY, counted);
    vms__spin_unlock(&recording->live.lock);
    vms__gate_leave();
}

void vms__blocks_follow_pause(bool is_paused) {
    if (!is_paused)
        VMS__POKE(vms__blocks.followed, VMS__PEEK(followed_once_resumed));
    VMS__POKE(vms__blocks.is_paused, is_paused);
}

vms_status vms_blocks_start(vms_recording *recording, const vms_block_host *host) {
    VMS__KEEP_ERRNO;
    vms_status status = vms__recording_check(recording);
    if (status != VMS_OK || !vms_records(recording, VMS_RECORD_ALLOC))
        return status;
    if (!host || host->size < offsetof(vms_block_host, stack_margin))
        return vms__fail(VMS_INVALID, "vms_blocks_start needs a vms_block_host with its size set");
    if (VMS__PEEK(vms__blocks.is_on))
        return vms__fail(VMS_ALREADY_STARTED, "blocks are being recorded already");
    vms__allocators_redirect();
    vms__mappings_start();
    vms__copy_sized(&block_host, sizeof block_host, host);
    malloc_label = vms_label_intern("(malloc)");
    mmap_label = vms_label_intern("(mmap)");
    vms__spin_lock(&recording->live.lock);
    recording->live.unclaimed = malloc_label;
    vms__live_drain(&recording->live);
    bool tracks_any = recording->live.objects.count;
    vms__spin_unlock(&recording->live.lock);

    uint64_t rate = recording->options->alloc_rate;
    vms__countdowns_start(rate);
    vms__gate_open(recording, block_host.stack_margin);
    VMS__POKE(vms__blocks.smallest_exact, vms__smallest_exact_allocation(rate));
    if (vms_records(recording, VMS_RECORD_LIVE))
        VMS__POKE(followed_once_resumed, rate ? VMS__FOLLOWS_SAMPLED : VMS__FOLLOWS_ALL);
    pthread_mutex_lock(&recording->roster);
    if (tracks_any)
        VMS__POKE(vms__blocks.followed, VMS__PEEK(followed_once_resumed));
    vms__blocks_follow_pause(vms_is_paused(recording));
    pthread_mutex_unlock(&recording->roster);
    VMS__POKE(vms__blocks.is_on, true);
    return VMS_OK;
}

void vms_blocks_stop(vms_recording *recording) {
    VMS__KEEP_ERRNO;
    if (!vms__gate_close(recording))
        return;
    VMS__POKE(followed_once_resumed, VMS__FOLLOWS_NONE);
    VMS__POKE(vms__blocks.followed, VMS__FOLLOWS_NONE);
    VMS__POKE(vms__blocks.is_on, false);
    vms__outsiders_stop(recording);
}

void vms_blocks_mute(void) { vms__muted++; }

void vms_blocks_unmute(void) { vms__muted--; }

void *vms_realloc_unseen(void *block, size_t bytes) {
    if (bytes)
        return block ? realloc(block, bytes) : malloc(bytes);
    free(block);
    return NULL;
}
