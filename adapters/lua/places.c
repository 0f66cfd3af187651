/* With no call hook, nothing says which frames have changed since the last allocation. So each Lua
 * frame that is located gets a mark, in a bit that Lua clears when it uses the frame for another
 * call. The callers of a marked frame are as they were.
 *
 * 5.1 has no such bit, and there the stack is cut off. */
#include "places.h"

#include "../common/arrays.h"
#include "facts.h"
#include "frames.h"
#include "runners.h"

#include <stdlib.h>

enum { MAX_UNMARKED_DEPTH = 256 };

/* An event loop in a coroutine calls its callbacks on the main thread, and announces nothing. */
static lua_State *allocating_coroutine(const vml_state *state) {
    bool in_callback = state->chain_length > 1 && !state->calls &&
                       vm_innermost(state->main) != state->resumed_from;
    return in_callback ? state->main : VML_LOAD(state->running);
}

static uint32_t allocating_line(vml_state *state, lua_State *L, int tag, const uintptr_t *c_stack) {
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
        return vml_cached_line(state, proto, *pc);
    }
    return 0;
}

static void locate_innermost(vml_state *state, lua_State *L, size_t limit, bool is_whole) {
    size_t depth = vml_frames_capture(state, vml_innermost(state, L), limit, VML_IN_ALLOCATOR);
    if (!is_whole && depth > limit)
        depth = limit;
    if (depth)
        vms_locate(state->thread, state->locations, depth);
}

#if LUA_VERSION_NUM > 501

/* How many frames of the last located stack are outside `call`, or SIZE_MAX if it was not there. */
static size_t place_of(const vml_marks *marks, const vm_call *call) {
    size_t place = marks->count;
    while (place && marks->calls[place - 1] != call)
        place--;
    return place - 1;
}

/* The new frames wait behind the old ones in vml_marks.calls, innermost first. */
static bool locate_above_mark(vml_state *state, lua_State *L) {
    vml_marks *marks = &state->marks;
    size_t depth = 0, kept = SIZE_MAX;
    size_t link = L == VML_LOAD(state->running) ? state->chain_length - 1 : 0;
    /* A coroutine that has yielded since may have other resumers now. */
    bool may_keep = link < marks->steady_links;
    for (uintptr_t token = vm_innermost(L); kept == SIZE_MAX; token = vm_caller(token)) {
        while (!token && link) {
            token = vm_innermost(L = state->chain[--link]);
            may_keep = link < marks->steady_links;
        }
        if (!token)
            break;
        vm_call *call = vm_call_at(L, token);
        vms_location location =
            vml_frame_location(state, (vml_frame){L, token, 0}, VML_IN_ALLOCATOR);
        if (!location.fn)
            continue;
        if (!vml_frames_make_room(state, depth + 1) ||
            !GROW(marks->calls, marks->capacity, marks->count + depth + 1))
            return true;
        marks->calls[marks->count + depth] = call;
        state->locations[depth++] = location;
        if (!vm_call_is_script(call))
            continue;
        if (may_keep && (call->status & VM_CALL_SPARE_BIT))
            may_keep = (kept = place_of(marks, call)) != SIZE_MAX;
        call->status |= VM_CALL_SPARE_BIT;
    }
    kept = kept == SIZE_MAX ? 0 : kept;
    const vm_call **added = marks->calls + marks->count;
    for (size_t low = 0, high = depth; low + 1 < high; low++, high--) {
        const vm_call *swapped = added[low];
        added[low] = added[high - 1];
        added[high - 1] = swapped;
    }
    for (size_t i = 0; i < depth; i++)
        marks->calls[kept + i] = added[i];
    marks->steady_links = state->chain_length;
    bool located = vms_locate_above(state->thread, kept, state->locations, depth);
    marks->count = located ? kept + depth : 0;
    return located;
}

static void locate_without_calls(vml_state *state, lua_State *L) {
    if (!locate_above_mark(state, L))
        locate_above_mark(state, L);
}

#else

static void locate_without_calls(vml_state *state, lua_State *L) {
    locate_innermost(state, L, MAX_UNMARKED_DEPTH, true);
}

#endif

uint32_t vml_places_locate(vml_state *state, int tag, const uintptr_t *c_stack) {
    lua_State *L = allocating_coroutine(state);
    vml_runner *runner = VML_LOAD(state->runner);
    if (runner && runner->last_located != state->serial) {
        runner->last_located = state->serial;
        state->marks.count = 0;
    }
    /* The calls of finalisers and hooks are not seen, so they have no frames in the profile. */
    if (state->calls && !vm_of(L)->allows_hooks)
        return 0;
    uint32_t line = allocating_line(state, L, tag, c_stack);
    if (!state->calls) {
        if (!vms_is_paused(state->recording))
            locate_without_calls(state, L);
        return line;
    }
    size_t changed = vms_locate_depth(state->thread);
    if (changed)
        locate_innermost(state, L, changed, false);
    return line;
}
