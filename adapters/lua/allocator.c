#include "allocator.h"

#include "collector.h"
#include "coroutines.h"
#include "frames.h"
#include "trial.h"

#include <stdlib.h>

enum {
    CACHED_LINES = 4096,
    MAX_LOCATED_DEPTH = 256, /* Without calls, each allocation walks the stack. */
    IMMUTABLE_TAGS = 1 << LUA_TSTRING | 1 << LUA_TFUNCTION | 1 << VM_TAG_PROTO
};

/* Finding a line takes up to 128 steps from 5.4 on. */
static uint32_t line_of(vml_state *state, const vm_proto *proto, const vm_instruction *pc) {
    if (LUA_VERSION_NUM < 504 || !state->lines)
        return (uint32_t)vm_line(proto, pc - 1);
    vml_cached_line *cached = &state->lines[(uintptr_t)pc / sizeof *pc % CACHED_LINES];
    if (VMS_UNLIKELY(cached->pc != pc || cached->generation != state->line_generation))
        *cached = (vml_cached_line){pc, (uint32_t)vm_line(proto, pc - 1), state->line_generation};
    return cached->line;
}

/* The line of the innermost Lua frame. Finalisers and hooks have no frames in the profile. */
static uint32_t allocating_line(vml_state *state, int tag, const uintptr_t *c_stack) {
    lua_State *L = VML_LOAD(state->running);
    if (!vm_of(L)->allows_hooks && state->calls)
        return 0;
    for (uintptr_t token = vm_innermost(L); token; token = vm_caller(token)) {
        vm_call *call = vm_call_at(L, token);
        const vm_value *function = vm_function(L, call);
        if (!vm_is_script(function))
            continue;
        const vm_proto *proto = vm_code(function);
        const vm_instruction **pc = vm_saved_pc(L, call);
        if ((tag == LUA_TTABLE || tag == LUA_TFUNCTION) && call == vm_of(L)->call &&
            vm_of(L)->allows_hooks) {
            /* Lua itself saves this value whenever the instruction goes on to collect. Saving it
             * always gives the object's further blocks the same line. */
            const vm_instruction *at =
                vml_origin_instruction(&vml_facts.origins, c_stack, proto, tag);
            if (at)
                *pc = at + 1;
        }
        return line_of(state, proto, *pc);
    }
    return 0;
}

static void locate(vml_state *state) {
    vml_frame frame = vml_innermost(state, VML_LOAD(state->running));
    size_t depth = vml_frames_capture(state, frame, MAX_LOCATED_DEPTH, VML_IN_ALLOCATOR);
    if (depth)
        vms_locate(state->thread, state->locations + 1, depth);
}

static inline int tag_of_new_block(size_t old_bytes, const uintptr_t *c_stack) {
    return LUA_VERSION_NUM == 501 ? vml_origin_tag(&vml_facts.origins, c_stack)
                                  : (int)(old_bytes & VM_TAG_MASK);
}

/* Only a size is known of a block that is freed, and other blocks may have the same. */
static __attribute__((noinline)) void forget(vml_state *state, void *block, size_t bytes) {
    if (!state->attached)
        return;
    if (bytes == vml_facts.proto_bytes && ((const vm_object *)block)->tag == VM_TAG_PROTO)
        vml_frames_forget(state, block);
    if (bytes == vml_facts.coroutine_bytes)
        vml_coroutines_forget(state, (lua_State *)(void *)((char *)block + LUA_EXTRASPACE));
}

static inline bool may_be_known(size_t bytes) {
    return bytes == vml_facts.proto_bytes || bytes == vml_facts.coroutine_bytes;
}

static inline vms_death before_free(vml_state *state, void *block, size_t bytes) {
    if (VMS_UNLIKELY(may_be_known(bytes)))
        forget(state, block, bytes);
    if (!state->collector.cycles)
        return VMS_FREED_DIRECTLY;
    if (vml_collector_has_new_cycle(state))
        vml_collector_begin_cycle(state);
    return vml_collector_release(state, bytes) ? VMS_FREED_BY_COLLECTOR : VMS_FREED_DIRECTLY;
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
    if (block) {
        vms_death death = before_free(state, block, bytes);
        if (state->frees)
            vms_free(state->thread, (uintptr_t)block, bytes, death);
        tally(state, 0, bytes);
    }
    return state->inner_allocate(state->inner_data, block, bytes, 0);
}

/* A resized block counts as a free and an allocation. Lua's stack is read first, because the block
 * may be that stack. */
static __attribute__((noinline)) void *allocate_and_record(vml_state *state, void *block,
                                                           size_t old_bytes, size_t bytes) {
    /* This puts every register of the callers on the C stack; see origin.h. */
    __builtin_unwind_init();
    const uintptr_t *c_stack = (const uintptr_t *)__builtin_frame_address(0) - VML_WORDS_BELOW;
    state->c_stack = c_stack;

    before_growth(state, block, old_bytes, bytes);
    bool wanted = vms_alloc_wanted(state->thread, bytes) && !state->muted;
    int tag = wanted && !block ? tag_of_new_block(old_bytes, c_stack) : 0;
    uint32_t line = wanted && state->global ? allocating_line(state, tag, c_stack) : 0;
    if (wanted && state->global && !state->calls)
        locate(state);

    void *result = state->inner_allocate(state->inner_data, block, old_bytes, bytes);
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
    before_growth(state, block, old_bytes, bytes);
    return state->inner_allocate(state->inner_data, block, old_bytes, bytes);
}

/* Every way out is a tail call, so the usual case saves no registers. */
void *vml_allocate(void *data, void *block, size_t old_bytes, size_t bytes) {
    vml_state *state = data;
    if (!bytes) {
        if (state->follows_blocks || VMS_UNLIKELY(may_be_known(old_bytes)) ||
            (state->collector.cycles && vml_collector_has_new_cycle(state)))
            return free_and_record(state, block, old_bytes);
        if (state->collector.cycles)
            vml_collector_release(state, old_bytes);
    } else if (state->follows_blocks) {
        return allocate_and_record(state, block, old_bytes, bytes);
    } else if (state->collector.watched &&
               vml_collector_needs_look(state, growth(block, old_bytes, bytes))) {
        return allocate_and_watch(state, block, old_bytes, bytes);
    }
    return state->inner_allocate(state->inner_data, block, old_bytes, bytes);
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
    if (allocations && LUA_VERSION_NUM >= 504)
        state->lines = calloc(CACHED_LINES, sizeof *state->lines);
    state->frees = vms_records(recording, VMS_RECORD_LIVE) ||
                   (allocations && vms_records(recording, VMS_RECORD_TRACE));
    state->follows_blocks = allocations || !state->global;
}

bool vml_allocator_knows_types(void) {
    return LUA_VERSION_NUM > 501 || vml_facts.origins.maker_count;
}
