#include "headroom.h"

#include "layout.h"

#include <vmscope/base.h>

/* A stack is doubled until it has 65,500 slots, and halved by a collection that finds it mostly
 * unused. */
#define FULL_BYTES ((65500 - 256) * sizeof(vmj_value))

static lua_Alloc original;
static void (*notify)(bool is_tight);
static size_t full_stacks;
static size_t watched_from; /* Smaller blocks are passed over. */

/* A stack starts with its coroutine, and then nil. */
static bool is_full_stack(const vmj_value *block, size_t size) {
    return size >= FULL_BYTES && vmj_holds(block[0], VMJ_COROUTINE) && block[1] == UINT64_MAX;
}

static void set_full_stacks(size_t count) {
    if (count || full_stacks)
        notify(count > 0);
    full_stacks = count;
    watched_from = count ? 0 : FULL_BYTES;
}

static __attribute__((noinline)) void *allocate_watching(void *context, void *old, size_t old_size,
                                                         size_t size) {
    bool was_full = old && full_stacks && is_full_stack(old, old_size);
    void *block = original(context, old, old_size, size);
    bool is_full = old_size >= 2 * sizeof(vmj_value) && block && is_full_stack(block, size);
    if (notify && (block || !size))
        set_full_stacks(full_stacks + is_full - was_full);
    return block;
}

static void *allocate(void *context, void *old, size_t old_size, size_t size) {
    if (VMS_UNLIKELY(size >= watched_from))
        return allocate_watching(context, old, old_size, size);
    return original(context, old, old_size, size);
}

void vmj_headroom_start(lua_State *L, void (*on_change)(bool is_tight)) {
    void *context;
    const vmj_coroutine *main = vmj_coroutine_of(L)->global->main;
    notify = on_change;
    full_stacks = 0;
    set_full_stacks((size_t)(main->stack_end - main->stack) * sizeof(vmj_value) >= FULL_BYTES);
    lua_Alloc found = lua_getallocf(L, &context);
    if (found != allocate)
        original = found;
    lua_setallocf(L, allocate, context);
}

/* lua_close releases its arena only if it finds its own allocator in place. */
void vmj_headroom_stop(lua_State *L) {
    void *context;
    notify = NULL;
    if (lua_getallocf(L, &context) == allocate)
        lua_setallocf(L, original, context);
}
