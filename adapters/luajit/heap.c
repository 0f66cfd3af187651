#include "heap.h"

#include "adapter.h"
#include "cycles.h"
#include "objects.h"
#include "threads.h"
#include "trail.h"

static lua_Alloc original;
static atomic_bool is_allocating;

static struct {
    void *block; /* NULL if there is none. */
    size_t size;
    bool resized;
    uint32_t line;
} newest;

void vmj_heap_settle(void) {
    if (!newest.block)
        return;
    vmj_block_type type = vmj_block_classify(newest.block, newest.size, newest.resized);
    if (!(vmj.features & VMS_RECORD_NATIVE))
        vmj_trail_locate();
    vms_alloc(vmj.thread, (uintptr_t)newest.block, newest.size, type.label, newest.line,
              type.flags);
    newest.block = NULL;
}

static void *allocate(void *context, void *old, size_t old_size, size_t size) {
    if (!vmj.thread) /* The host has wrapped this allocator in turn, so it could not be removed. */
        return original(context, old, old_size, size);
    vmj.busy++;
    vmj_threads_follow();
    vmj_heap_settle();
    bool collected = vmj_cycles_watch(size ? 0 : old_size);
    bool wanted = size && vms_alloc_wanted(vmj.thread, size);
    if (wanted) /* First, since the block that moves may be the stack. */
        newest.line = vmj_trail_read();
    if (wanted && (vmj.features & VMS_RECORD_NATIVE)) { /* The C frames will not wait. */
        vmj_trail_locate();
        vms_locate_native(vmj.thread, NULL, NULL);
    }
    vmj.busy--;

    atomic_store_explicit(&is_allocating, true, memory_order_relaxed);
    void *block = original(context, old, old_size, size);
    atomic_store_explicit(&is_allocating, false, memory_order_relaxed);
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
    } else if (wanted) {
        vmj_trail_forget();
    }
    return block;
}

/* The objects in LuaJIT's arenas are reported above. */
static vms_block_verdict on_block(void *context, vms_thread *thread, vms_block *block) {
    (void)context, (void)thread, (void)block;
    return is_allocating || vmj.busy ? VMS_BLOCK_IGNORE : VMS_BLOCK_WALK;
}

void vmj_heap_watch_blocks(void) {
    vms_blocks_start(vmj.recording,
                     &(vms_block_host){sizeof(vms_block_host), .on_block = on_block});
}

void vmj_heap_start(lua_State *L) {
    vmj_objects_start();
    vmj_cycles_start();
    vmj_trail_forget();
    if (vmj.features & VMS_RECORD_LIVE)
        vmj_objects_adopt(vmj.recording, vmj.global);
    if (vmj.features & VMS_RECORD_ALLOC)
        vms_note(vmj.recording, VMS_RECORD_ALLOC,
                 "Allocations that the compiler removed are not seen. In compiled code, a line is "
                 "that of the nearest trace exit, which may come a few lines early.");
    void *context;
    original = lua_getallocf(L, &context);
    lua_setallocf(L, allocate, context);
}

/* lua_close releases its arena only if it finds its own allocator in place. */
void vmj_heap_stop(lua_State *L) {
    vms_blocks_stop(vmj.recording);
    vmj_heap_settle();
    void *context;
    if (lua_getallocf(L, &context) == allocate)
        lua_setallocf(L, original, context);
}
