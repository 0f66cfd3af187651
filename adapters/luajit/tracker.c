#include "tracker.h"

#include <luajit.h>
#include <stdlib.h>

static vms_tier tier_of(const vmj_frame *frame) {
    return vmj_is_script(frame) ? VMS_TIER_INTERP : VMS_TIER_NATIVE;
}

static uintptr_t token_of(const vmj_coroutine *coroutine, const vmj_value *link) {
    return (uintptr_t)(link - coroutine->stack);
}

static bool is_frame(uintptr_t token) { return token <= UINT32_MAX; }

static bool is_own_script(const vmj_tracker *tracker, const vmj_value *link) {
    const vmj_function *function = vmj_function_in(link[-1]);
    return function && !function->builtin &&
           vmj_prototype_of(function)->source == tracker->state->own_source;
}

/* Frames of the profiler's own module, and those that LuaJIT makes for errors, are not tracked. */
static bool is_hidden(vmj_tracker *tracker, const vmj_value *link) {
    const vmj_function *function = vmj_function_in(link[-1]);
    if (!function)
        return true;
    if (function->builtin == vmj_layout.builtin_pcall)
        return is_own_script(tracker, vmj_caller_link(link));
    if (function->builtin != VMJ_C_FUNCTION)
        return is_own_script(tracker, link);
    vmj_frame frame = vmj_frame_of(function);
    return !vmj_name(&tracker->state->namer, &frame);
}

/* The nearest tracked frame under `link`, or NULL. */
static const vmj_value *caller_of(vmj_tracker *tracker, const vmj_coroutine *coroutine,
                                  const vmj_value *link) {
    if (!vmj_link_kind(*link) && !is_own_script(tracker, vmj_caller_link(link)))
        return vmj_own_link(vmj_caller_link(link));
    do
        link = vmj_caller_link(link);
    while (!vmj_is_bottom(coroutine, link) && is_hidden(tracker, link));
    return vmj_is_bottom(coroutine, link) ? NULL : vmj_own_link(link);
}

static void reenter_frames(vmj_tracker *tracker, const vmj_coroutine *coroutine,
                           const vmj_value *link) {
    vmj_stack stack = vmj_scratch_stack(tracker->state, VMJ_MAX_FRAMES);
    vmj_stack_walk_one(&stack, coroutine, (vmj_position){.base = link + 1}, 0);
    for (const vmj_frame *frame = stack.frames + stack.depth; frame-- > stack.frames;) {
        vms_fn fn = vmj_name(&tracker->state->namer, frame);
        if (fn)
            vms_reenter(tracker->thread, fn, tier_of(frame), frame->slot);
    }
}

/* Makes `link`, which may be NULL, the innermost frame. */
static void return_to(vmj_tracker *tracker, const vmj_coroutine *coroutine, const vmj_value *link) {
    uintptr_t token = link ? token_of(coroutine, link) : 0;
    uintptr_t top = vms_top_frame(tracker->thread);
    if (top == token)
        return;
    if (tracker->stepping && is_frame(top) && top > token) {
        vms_exit(tracker->thread, top);
        top = vms_top_frame(tracker->thread);
    }
    if (tracker->tracing && is_frame(top) && top > token)
        vms_trace_failure(tracker->thread, 0);
    if (!link) {
        if (is_frame(top))
            vms_unwind_to(tracker->thread, VMS_FRAME_BASE);
    } else if (!vms_unwind_to(tracker->thread, token)) {
        reenter_frames(tracker, coroutine, link);
    }
}

/* For a coroutine that is in a call of C. NULL if it has no tracked frame. */
static const vmj_value *innermost_link(vmj_tracker *tracker, const vmj_coroutine *coroutine) {
    const vmj_value *link = coroutine->base - 1;
    if (vmj_is_bottom(coroutine, link))
        return NULL;
    return is_hidden(tracker, link) ? caller_of(tracker, coroutine, link) : vmj_own_link(link);
}

void vmj_tracker_stand_in(vmj_tracker *tracker, const vmj_coroutine *resumer) {
    return_to(tracker, resumer, innermost_link(tracker, resumer));
}

void vmj_tracker_rebuild(vmj_tracker *tracker) {
    vmj_state *state = tracker->state;
    vms_running_frame *frames = NULL;
    size_t count = 0;
    for (size_t turn = state->turns.chain.length; turn--;) {
        const vmj_coroutine *coroutine = state->turns.chain.members[turn];
        const vmj_value *link = innermost_link(tracker, coroutine);
        vmj_stack stack = vmj_scratch_stack(state, VMJ_MAX_FRAMES);
        if (link)
            vmj_stack_walk_one(&stack, coroutine, (vmj_position){.base = link + 1}, 0);
        vms_running_frame *grown = realloc(frames, (count + stack.depth + 1) * sizeof *frames);
        if (!grown) {
            vms_loss(state->recording, "stacks that could not be rebuilt", 1);
            break;
        }
        frames = grown;
        for (const vmj_frame *frame = stack.frames; frame < stack.frames + stack.depth; frame++) {
            frames[count] =
                (vms_running_frame){vmj_name(&state->namer, frame), tier_of(frame), frame->slot};
            count += frames[count].fn != 0;
        }
        if (turn)
            frames[count++] = (vms_running_frame){.token = VMS_FRAME_BASE};
    }
    vms_stack_rebuild(tracker->thread, frames, count);
    free(frames);
}

/* A signal handler, such as that of Ctrl-C, may set its own hook at any instruction, and
 * lua_sethook would replace that. Setting the compiler's mode to what it is makes LuaJIT read the
 * mask again. */
static __attribute__((noinline)) void change_stepping(const vmj_tracker *tracker, lua_State *L) {
    vmj_global *global = vmj_coroutine_of(L)->global;
    vmj_execution *execution = vmj_execution_of(global);
    if (__atomic_load_n(&execution->hook, __ATOMIC_SEQ_CST) != tracker->hook)
        return;
    execution->hook_count = execution->hook_countdown = 1;
    if (!tracker->stepping)
        __atomic_fetch_and(&global->hook_flags, ~LUA_MASKCOUNT, __ATOMIC_SEQ_CST);
    if (tracker->stepping || __atomic_load_n(&execution->hook, __ATOMIC_SEQ_CST) != tracker->hook)
        __atomic_fetch_or(&global->hook_flags, LUA_MASKCOUNT, __ATOMIC_SEQ_CST);
    bool compiles = global->dispatch_flags & VMJ_DISPATCH_JIT_ON;
    luaJIT_setmode(L, 0, LUAJIT_MODE_ENGINE | (compiles ? LUAJIT_MODE_ON : LUAJIT_MODE_OFF));
}

static void set_stepping(vmj_tracker *tracker, lua_State *L, bool stepping) {
    if (tracker->stepping == stepping)
        return;
    tracker->stepping = stepping;
    change_stepping(tracker, L);
}

static void on_call(vmj_tracker *tracker, lua_State *L, lua_Debug *event, const vmj_value *link) {
    const vmj_coroutine *coroutine = vmj_coroutine_of(L);
    vmj_frame frame = vmj_frame_of(vmj_pointer(link[-1]));
    uintptr_t token = token_of(coroutine, link);
    vms_fn fn = frame.builtin == vmj_layout.builtin_pcall && is_hidden(tracker, link)
                    ? 0
                    : vmj_name_callee(&tracker->state->namer, &frame, L, event);
    link = coroutine->stack + token; /* Naming may have moved the stack. */
    bool replaces = vms_top_frame(tracker->thread) == token;
    /* A built-in that had to convert its arguments is dispatched again. */
    if (replaces && tracker->stepping && frame.builtin > VMJ_C_FUNCTION &&
        (vmj_link_kind(*link) & 3) != VMJ_LINK_C && vms_current_fn(tracker->thread) == fn)
        return;
    if (!replaces || !fn)
        return_to(tracker, coroutine, caller_of(tracker, coroutine, link));
    if (fn && tracker->tracing)
        vms_trace_arguments(tracker->thread, (uint32_t)lua_gettop(L));
    if (fn && replaces)
        vms_tail_call(tracker->thread, fn, tier_of(&frame), token);
    else if (fn)
        vms_enter(tracker->thread, fn, tier_of(&frame), token);
    set_stepping(tracker, L, frame.builtin != VMJ_LUA_FUNCTION);
}

static void on_return(vmj_tracker *tracker, lua_State *L, const vmj_value *link) {
    const vmj_coroutine *coroutine = vmj_coroutine_of(L);
    uintptr_t token = token_of(coroutine, link);
    if (!is_own_script(tracker, link) && vms_unwind_to(tracker->thread, token))
        vms_exit(tracker->thread, token);
    else
        return_to(tracker, coroutine, caller_of(tracker, coroutine, link));
    unsigned kind = vmj_link_kind(*link);
    set_stepping(tracker, L, kind && kind != VMJ_LINK_CONTINUATION);
}

void vmj_track(vmj_tracker *tracker, lua_State *L, lua_Debug *event) {
    const vmj_coroutine *coroutine = vmj_coroutine_of(L);
    const vmj_value *link = vmj_own_link(coroutine->base - 1);
    if (event->event == LUA_HOOKCALL) {
        on_call(tracker, L, event, link);
    } else if (event->event == LUA_HOOKRET) {
        on_return(tracker, L, link);
    } else {
        return_to(tracker, coroutine,
                  is_own_script(tracker, link) ? caller_of(tracker, coroutine, link) : link);
        set_stepping(tracker, L, false);
    }
}

void vmj_tracker_catch_up(vmj_tracker *tracker, lua_State *L) {
    const vmj_coroutine *coroutine = vmj_coroutine_of(L);
    if (!vmj_is_bottom(coroutine, coroutine->base - 1))
        return_to(tracker, coroutine, caller_of(tracker, coroutine, coroutine->base - 1));
}

void vmj_tracker_step(vmj_tracker *tracker, lua_State *L) { set_stepping(tracker, L, true); }

void vmj_tracker_clear(vmj_tracker *tracker) {
    vms_unwind_to(tracker->thread, VMS_FRAME_BASE);
    tracker->stepping = false;
}
