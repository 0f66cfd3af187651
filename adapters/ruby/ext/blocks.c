#include "blocks.h"

#include "../../common/hashes.h"
#include "../../common/loaded_objects.h"
#include "buffers.h"
#include "chores.h"
#include "collections.h"
#include "global_lock.h"
#include "headroom.h"
#include "place.h"

enum { STACK_MARGIN = 6 * 1024, SMALLEST_CONFIRMED_SOON = 1 << 20 };

static loaded_object ruby; /* Its segment is that of Ruby's own code. */
static uint64_t missed_near_overflow;

static bool is_from_ruby(const vms_block *block) {
    return block->caller - ruby.segment_start < ruby.segment_size;
}

/* To align a page that it maps, Ruby asks for two. */
static bool is_heap_page(const vms_block *block) {
    size_t pages = block->kind == VMS_BLOCK_MAPPING ? 2 : block->kind == VMS_BLOCK_ALIGNED;
    return pages && block->bytes == pages * collections_page_bytes() && is_from_ruby(block);
}

/* The next block after a page is its header. With sampling, that one seldom gets here. */
static bool belongs_to_the_heap(const vms_block *block) {
    static _Thread_local bool follows_page;
    bool is_header = follows_page && is_from_ruby(block) && !block->old;
    follows_page = is_heap_page(block);
    return follows_page ||
           (is_header && !vms_setting_of(session.recording, VMS_SETTING_ALLOC_RATE));
}

/* Without the global lock the thread's own frames stand still, but no object may be read. */
static uint64_t stamp_of(const vm_context *context) {
    uint64_t stamp = rb_gc_count() + 1;
    for (const vm_frame *frame = context->frame; frame && frame < vm_bottom(context); frame++) {
        bool is_on_stack = (size_t)(frame->env - context->stack) < context->stack_size;
        uintptr_t place =
            frame->iseq || !is_on_stack ? (uintptr_t)frame->pc : frame->env[VM_ENV_ENTRY];
        stamp = hash_add_word(stamp, place);
    }
    return stamp;
}

static vms_block_verdict locate(thread *state, vms_block *block) {
    state->in_hook = true;
    if (is_from_ruby(block) && block->kind != VMS_BLOCK_MAPPING) {
        buffers_expect_block(state, block);
        block->flags = VMS_OBJECT_PROVISIONAL;
        if (block->bytes >= SMALLEST_CONFIRMED_SOON)
            chores_request(CHORE_BUFFER);
    }
    block->line = place_next_block(state, thread_context(state));
    state->in_hook = false;
    return VMS_BLOCK_LOCATED;
}

static vms_block_verdict on_block(void *unused, vms_thread *recorded, vms_block *block) {
    (void)unused;
    thread *state = vms_thread_data(recorded);
    if (belongs_to_the_heap(block))
        return VMS_BLOCK_IGNORE;
    if (!state || !ruby_native_thread_p() || rb_thread_current() != state->value)
        return VMS_BLOCK_ELSEWHERE;
    bool has_lock = global_lock_is_held_by(state);
    if (has_lock && (state->in_hook || session.own_work || state->recorded != recorded))
        return VMS_BLOCK_IGNORE;
    if (has_lock && !rb_during_gc()) {
        if (!headroom_is_short())
            return locate(state, block);
        missed_near_overflow++;
        return VMS_BLOCK_IGNORE;
    }
    if (has_lock && session.collects_for_census)
        return VMS_BLOCK_IGNORE;
    block->stamp = stamp_of(thread_context(state));
    return VMS_BLOCK_WALK;
}

void blocks_start(void) {
    ruby = loaded_object_at((uintptr_t)rb_obj_memsize_of);
    vms_block_host host = {.size = sizeof host, .on_block = on_block, .stack_margin = STACK_MARGIN};
    vms_blocks_start(session.recording, &host);
}

void blocks_stop(void) {
    vms_blocks_stop(session.recording);
    buffers_confirm_any();
    buffers = (struct buffers_state){0};
    if (missed_near_overflow)
        vms_loss(session.recording, "blocks from malloc at the end of the machine stack",
                 missed_near_overflow);
    missed_near_overflow = 0;
}
