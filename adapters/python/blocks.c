#include "blocks.h"

#include "../common/hashes.h"
#include "memory.h"
#include "numpy.h"
#include "session.h"
#include "stack.h"

/* Without the global lock the thread's own frames stand still, but no table may be read. */
static uint64_t stamp_of(const PyThreadState *state) {
    uint64_t stamp = codes_deaths() + 1;
    for (const py_frame *frame = state ? current_frame(state) : NULL; frame;
         frame = frame->previous) {
        if (frame_is_shim(frame))
            continue;
        uint64_t place = (uintptr_t)frame_code(frame) + ((uint64_t)frame_offset(frame) << 44);
        stamp = hash_add_word(stamp, place);
    }
    return stamp;
}

static vms_block_verdict on_block(void *context, vms_thread *handle, vms_block *block) {
    (void)context;
    py_thread *thread = vms_thread_data(handle);
    const PyThreadState *state = __atomic_load_n(&thread->state, __ATOMIC_RELAXED);
    /* Just after a resume, Python's own blocks would pass for those of native code. */
    if (session.is_resting)
        return VMS_BLOCK_IGNORE;
    numpy_describe(block);
    /* Locating would report the newest object before its class is known. */
    if (!state || state != current_state() || (newest_awaits_class() && !memory_is_allocating())) {
        block->stamp = stamp_of(state);
        return VMS_BLOCK_WALK;
    }
    if (memory_is_allocating() || thread->target != handle || !memory_locate(thread, &block->line))
        return VMS_BLOCK_IGNORE;
    return VMS_BLOCK_LOCATED;
}

void blocks_install(void) {
    if (!recording(VMS_RECORD_ALLOC))
        return;
    numpy_install();
    vms_blocks_start(session.recording,
                     &(vms_block_host){.size = sizeof(vms_block_host), .on_block = on_block});
}

void blocks_uninstall(void) { vms_blocks_stop(session.recording); }
