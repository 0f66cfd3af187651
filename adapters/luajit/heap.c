#include "heap.h"

#include "adapter.h"
#include "cycles.h"
#include "objects.h"
#include "snapshots.h"

enum { MAX_ALLOCATION_FRAMES = 256 };

static lua_Alloc original;

static struct {
    void *block; /* NULL if there is none. */
    size_t size;
    bool resized;
    vms_tier tier;
    vmj_stack stack;
    vmj_frame frames[MAX_ALLOCATION_FRAMES];
} newest;

void vmj_heap_settle(void) {
    if (!newest.block)
        return;
    vmj_block_type type = vmj_block_classify(newest.block, newest.size, newest.resized);
    vmj_locate(&newest.stack, newest.tier);
    vms_alloc(vmj.thread, (uintptr_t)newest.block, newest.size, type.label, newest.stack.line,
              type.flags);
    newest.block = NULL;
}

static void read_stack(void) {
    const vmj_execution *execution = vmj_execution_of(vmj.global);
    int32_t activity = vmj.global->activity;
    /* With calls, only the line is wanted. While a trace is left, frames are half written. */
    newest.stack =
        (vmj_stack){newest.frames, vmj.features & VMS_RECORD_CALLS ? 4 : MAX_ALLOCATION_FRAMES,
                    .access = activity == VMJ_EXITING ? VMJ_INTERRUPTED : VMJ_AT_REST};
    const vmj_trace *trace = vmj_trace_numbered(vmj.global, activity);
    const vmj_snapshot *snapshot =
        trace ? vmj_snapshot_running(trace, execution->running, 0) : NULL;
    if (snapshot)
        vmj_snapshot_push_frames(&newest.stack, trace, snapshot);
    newest.tier = !execution->trace_base   ? VMS_TIER_INTERP
                  : newest.stack.depth > 1 ? VMS_TIER_JIT_INLINED
                                           : VMS_TIER_JIT;
    vmj_stack_walk(&newest.stack, vmj.global, snapshot != NULL);
}

static void *allocate(void *context, void *old, size_t old_size, size_t size) {
    if (!vmj.thread) /* The host has wrapped this allocator in turn, so it could not be removed. */
        return original(context, old, old_size, size);
    vmj.busy++;
    vmj_heap_settle();
    bool collected = vmj_cycles_watch(size ? 0 : old_size);
    bool wanted = size && vms_alloc_wanted(vmj.thread, size);
    if (wanted) /* First, since the block that moves may be the stack. */
        read_stack();
    vmj.busy--;

    void *block = original(context, old, old_size, size);
    if (old && (block || !size) && (vmj.features & VMS_RECORD_ALLOC)) {
        vmj.busy++;
        vms_free(vmj.thread, (uintptr_t)old, old_size,
                 collected ? VMS_FREED_BY_COLLECTOR : VMS_FREED_DIRECTLY);
        vmj.busy--;
    }
    if (wanted && block) {
        if (!old)
            vmj_block_prepare(block, size);
        newest.block = block;
        newest.size = size;
        newest.resized = old != NULL;
    }
    return block;
}

void vmj_heap_start(lua_State *L) {
    vmj_objects_start();
    vmj_cycles_start();
    if (vmj.features & VMS_RECORD_LIVE)
        vmj_objects_adopt(vmj.recording, vmj.global);
    if (vmj.features & VMS_RECORD_ALLOC)
        vms_note(vmj.recording, VMS_RECORD_ALLOC,
                 "Allocations that the compiler removed are not seen, nor is memory from "
                 "ffi.C.malloc. In compiled code, a line is that of the nearest trace exit, which "
                 "may come a few lines early.");
    void *context;
    original = lua_getallocf(L, &context);
    lua_setallocf(L, allocate, context);
}

/* lua_close releases its arena only if it finds its own allocator in place. */
void vmj_heap_stop(lua_State *L) {
    vmj_heap_settle();
    void *context;
    if (lua_getallocf(L, &context) == allocate)
        lua_setallocf(L, original, context);
}
