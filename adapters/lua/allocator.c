#include "allocator.h"

#include "collector.h"
#include "coroutines.h"
#include "facts.h"
#include "frames.h"
#include "hooks.h"
#include "places.h"
#include "runners.h"

enum { IMMUTABLE_TAGS = 1 << LUA_TSTRING | 1 << LUA_TFUNCTION | 1 << VM_TAG_PROTO };

static inline int tag_of_new_block(size_t old_bytes, const uintptr_t *c_stack) {
    return LUA_VERSION_NUM == 501 ? vml_origin_tag(&vml_facts.origins, c_stack)
                                  : (int)(old_bytes & VM_TAG_MASK);
}

/* Only a size is known of a block that is freed, and other blocks may have the same. */
static __attribute__((noinline)) void forget(vml_state *state, void *block, size_t bytes) {
    if (!state->attached)
        return;
    if (bytes == vml_facts.proto_bytes &&
        (((const vm_object *)block)->tag == VM_TAG_PROTO || LUA_VERSION_NUM == 501)) {
        vml_namer_forget(&state->namer, block);
        vml_frames_forget(state, block);
    }
    if (bytes == vml_facts.coroutine_bytes)
        vml_coroutines_forget(state, (lua_State *)(void *)((char *)block + LUA_EXTRASPACE));
}

static inline bool may_be_known(size_t bytes) {
    return bytes == vml_facts.proto_bytes || bytes == vml_facts.coroutine_bytes;
}

/* The new cycle comes first, because it names the samples that may point to this block. */
static inline vms_death before_free(vml_state *state, void *block, size_t bytes) {
    if (state->collector.watched && vml_collector_has_new_cycle(state))
        vml_collector_begin_cycle(state);
    if (VMS_UNLIKELY(may_be_known(bytes)))
        forget(state, block, bytes);
    return state->collector.cycles && vml_collector_release(state, bytes) ? VMS_FREED_BY_COLLECTOR
                                                                          : VMS_FREED_DIRECTLY;
}

/* 5.1 passes no type, so there any block of the size may be a prototype. */
static inline bool may_be_prototype(const void *block, size_t old_bytes, size_t bytes) {
    return bytes == vml_facts.proto_bytes && !block &&
           (LUA_VERSION_NUM == 501 || old_bytes == VM_TAG_PROTO);
}

/* Lua's blocks are reported here, so the recorder must not see them again in malloc. */
static inline void *call_inner(const vml_state *state, void *block, size_t old_bytes,
                               size_t bytes) {
    if (state->has_stock_allocator)
        return vms_realloc_unseen(block, bytes);
    if (!state->allocations)
        return state->inner_allocate(state->inner_data, block, old_bytes, bytes);
    vms_blocks_mute();
    void *result = state->inner_allocate(state->inner_data, block, old_bytes, bytes);
    vms_blocks_unmute();
    return result;
}

static inline void *allocate(vml_state *state, void *block, size_t old_bytes, size_t bytes) {
    bool numbers = state->collector.watched;
    if (VMS_UNLIKELY(numbers && block && block == state->namer.newest))
        vml_namer_forget(&state->namer, block);
    void *result = call_inner(state, block, old_bytes, bytes);
    if (VMS_UNLIKELY(numbers && result && may_be_prototype(block, old_bytes, bytes)))
        vml_namer_block_made(&state->namer, result);
    return result;
}

static inline ptrdiff_t growth(const void *block, size_t old_bytes, size_t bytes) {
    return (ptrdiff_t)(block ? bytes - old_bytes : bytes);
}

static inline void before_growth(vml_state *state, const void *block, size_t old_bytes,
                                 size_t bytes) {
    if (state->collector.watched &&
        vml_collector_needs_look(state, growth(block, old_bytes, bytes)))
        vml_collector_look(state, growth(block, old_bytes, bytes));
}

static inline void tally(vml_state *state, size_t added, size_t removed) {
    if (!state->global)
        VML_STORE(state->heap_bytes, VML_LOAD(state->heap_bytes) + (ptrdiff_t)(added - removed));
}

static __attribute__((noinline)) void *free_and_record(vml_state *state, void *block,
                                                       size_t bytes) {
    vml_runners_follow(state);
    if (block) {
        vms_death death = before_free(state, block, bytes);
        if (state->frees)
            vms_free(state->thread, (uintptr_t)block, bytes, death);
        tally(state, 0, bytes);
    }
    return call_inner(state, block, bytes, 0);
}

/* After a resume, allocations count even before the state's hook has run. */
static inline bool is_paused(const vml_state *state) {
    return VMS_UNLIKELY(VML_LOAD(state->is_resting)) && vms_is_paused(state->recording);
}

/* A resized block counts as a free and an allocation. Lua's stack is read first, because the block
 * may be that stack. */
static __attribute__((noinline)) void *allocate_and_record(vml_state *state, void *block,
                                                           size_t old_bytes, size_t bytes) {
    /* This puts every register of the callers on the C stack; see origin.h. */
    __builtin_unwind_init();
    const uintptr_t *c_stack = (const uintptr_t *)__builtin_frame_address(0) - VML_WORDS_BELOW;
    state->c_stack = c_stack;

    vml_runners_follow(state);
    if (VMS_UNLIKELY(state->is_called_by_host || VML_LOAD(state->is_summoned)))
        vml_hooks_look(state);
    before_growth(state, block, old_bytes, bytes);
    bool wanted = !is_paused(state) && vms_alloc_wanted(state->thread, bytes) && !state->muted;
    state->has_recorded |= wanted;
    int tag = wanted && !block ? tag_of_new_block(old_bytes, c_stack) : 0;
    uint32_t line = wanted && state->global ? vml_places_locate(state, tag, c_stack) : 0;
    if (wanted)
        vms_locate_native(state->thread, NULL, NULL);
    if (VMS_UNLIKELY(VML_LOAD(state->parked)))
        vml_hooks_unpark(state);

    void *result = allocate(state, block, old_bytes, bytes);
    if (!result)
        return NULL;
    tally(state, bytes, block ? old_bytes : 0);
    if (block && state->frees)
        vms_free(state->thread, (uintptr_t)block, old_bytes, VMS_FREED_DIRECTLY);
    if (wanted)
        vms_alloc(state->thread, (uintptr_t)result, bytes, state->type_labels[tag], line,
                  IMMUTABLE_TAGS >> tag & 1 ? 0 : VMS_OBJECT_MUTABLE);
    return result;
}

static __attribute__((noinline)) void *allocate_and_watch(vml_state *state, void *block,
                                                          size_t old_bytes, size_t bytes) {
    vml_runners_follow(state);
    before_growth(state, block, old_bytes, bytes);
    return allocate(state, block, old_bytes, bytes);
}

/* Every way out is a tail call, so the usual case saves no registers. */
void *vml_allocate(void *data, void *block, size_t old_bytes, size_t bytes) {
    vml_state *state = data;
    if (!bytes) {
        if (VML_LOAD(state->follows_blocks) || VMS_UNLIKELY(may_be_known(old_bytes)) ||
            (state->collector.watched && vml_collector_has_new_cycle(state)))
            return free_and_record(state, block, old_bytes);
        if (state->collector.cycles)
            vml_collector_release(state, old_bytes);
    } else if (VML_LOAD(state->follows_blocks)) {
        return allocate_and_record(state, block, old_bytes, bytes);
    } else if (state->collector.watched &&
               (vml_collector_needs_look(state, growth(block, old_bytes, bytes)) ||
                VMS_UNLIKELY(may_be_prototype(block, old_bytes, bytes)) ||
                (LUA_VERSION_NUM == 501 && block && old_bytes == vml_facts.proto_bytes))) {
        return allocate_and_watch(state, block, old_bytes, bytes);
    }
    return state->inner_allocate(state->inner_data, block, old_bytes, bytes);
}

static bool is_stock(lua_Alloc allocator) {
    vms_blocks_mute();
    lua_State *scratch = luaL_newstate();
    bool is_same = scratch && lua_getallocf(scratch, NULL) == allocator;
    if (scratch)
        lua_close(scratch);
    vms_blocks_unmute();
    return is_same;
}

void vml_allocator_start(vml_state *state, const vms_recording *recording) {
    static const char *const names[VM_TAG_MASK + 1] = {
        [0] = "storage",
        [LUA_TSTRING] = "string",
        [LUA_TTABLE] = "table",
        [LUA_TFUNCTION] = "function",
        [LUA_TUSERDATA] = "userdata",
        [LUA_TTHREAD] = "thread",
        [VM_TAG_UPVALUE] = "upvalue",
        [VM_TAG_PROTO] = "prototype",
    };
    bool allocations = vms_records(recording, VMS_RECORD_ALLOC);
    for (int tag = 0; allocations && tag <= VM_TAG_MASK; tag++)
        state->type_labels[tag] = names[tag] && vml_allocator_knows_types()
                                      ? vms_label_intern(names[tag])
                                      : VMS_LABEL_UNKNOWN;
    state->allocations = allocations;
    state->has_stock_allocator = allocations && is_stock(state->inner_allocate);
    state->frees = vms_records(recording, VMS_RECORD_LIVE) ||
                   (allocations && vms_records(recording, VMS_RECORD_TRACE));
    vml_state_relax_allocator(state);
}

bool vml_allocator_knows_types(void) {
    return LUA_VERSION_NUM > 501 || vml_facts.origins.maker_count;
}
