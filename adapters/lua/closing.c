#include "closing.h"

#include <stdlib.h>

#include "binding.h"

static void leave(const vml_closing *closing) {
    if (closing->thread)
        vml_host_leave(closing->group, true);
}

/* The block with the main thread is the last that Lua frees. */
static void *allocate(void *data, void *block, size_t old_bytes, size_t bytes) {
    vml_closing *closing = data;
    bool is_last = block && !bytes && (uintptr_t)closing->main - (uintptr_t)block < old_bytes;
    if (block && closing->thread)
        vms_free(closing->thread, (uintptr_t)block, 0, VMS_FREED_DIRECTLY);
    if (is_last)
        vml_state_free_retired(closing->main);
    vms_blocks_mute();
    void *result = closing->inner_allocate(closing->inner_data, block, old_bytes, bytes);
    vms_blocks_unmute();
    if (is_last) {
        leave(closing);
        free(closing);
    }
    return result;
}

void vml_closing_follow(lua_State *L, vml_closing closing) {
    /* Only 5.5 leaves a retired state to free. */
    vml_closing *kept = closing.thread || LUA_VERSION_NUM >= 505 ? malloc(sizeof *kept) : NULL;
    if (!kept) {
        leave(&closing);
        return;
    }
    *kept = closing;
    kept->inner_allocate = lua_getallocf(L, &kept->inner_data);
    lua_setallocf(L, allocate, kept);
}
