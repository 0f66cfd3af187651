#include "heap.h"

#include "allocator.h"
#include "cycles.h"
#include "newest.h"
#include "objects.h"
#include "threads.h"
#include "trail.h"

static void *allocate(void *context, void *old, size_t old_size, size_t size, vmj_state *state) {
    state->busy++;
    vmj_threads_follow(state);
    vmj_newest_report(state);
    bool collected = vmj_cycles_watch(state, size ? 0 : old_size);
    bool wanted = size && !state->is_resting && vms_alloc_wanted(state->thread, size);
    if (wanted) /* First, since the block that moves may be the stack. */
        state->heap.newest.line = vmj_trail_read(state);
    if (wanted && (state->features & VMS_RECORD_NATIVE)) { /* The C frames will not wait. */
        vmj_trail_locate(state);
        vms_locate_native(state->thread, NULL, NULL);
    }
    state->busy--;

    atomic_store_explicit(&state->heap.is_allocating, true, memory_order_relaxed);
    void *block = vmj_allocate(context, old, old_size, size, state);
    atomic_store_explicit(&state->heap.is_allocating, false, memory_order_relaxed);
    if (old && (block || !size) && (state->features & VMS_RECORD_ALLOC)) {
        state->busy++;
        vms_free(state->thread, (uintptr_t)old, old_size,
                 collected ? VMS_FREED_BY_COLLECTOR : VMS_FREED_DIRECTLY);
        state->busy--;
    }
    if (wanted && block) {
        if (!old)
            vmj_block_prepare(block, size);
        state->heap.newest.block = block;
        state->heap.newest.size = size;
        state->heap.newest.resized = old != NULL;
    } else if (wanted) {
        vmj_trail_forget(state);
    }
    return block;
}

void vmj_heap_rest(vmj_state *state) {
    vmj_newest_report(state);
    vmj_trail_forget(state);
    if (!state->heap.is_watched || (state->features & VMS_RECORD_LIVE))
        return;
    vmj_cycles_stop(state);
    state->heap.is_watched = false;
    vmj_allocator_wrap(state);
}

void vmj_heap_start(vmj_state *state) {
    if (state->heap.is_watched || !(state->features & (VMS_RECORD_ALLOC | VMS_RECORD_GC)))
        return;
    vmj_objects_start();
    vmj_cycles_start(state);
    vmj_trail_forget(state);
    if (state->features & VMS_RECORD_LIVE)
        vmj_objects_adopt(state->recording, state->global);
    if (state->features & VMS_RECORD_ALLOC)
        vms_note(state->recording, VMS_RECORD_ALLOC,
                 "Allocations that the compiler removed are not seen. In compiled code, a line is "
                 "that of the nearest trace exit, which may come a few lines early.");
    state->heap.allocate = allocate;
    state->heap.is_watched = true;
    vmj_allocator_wrap(state);
}
