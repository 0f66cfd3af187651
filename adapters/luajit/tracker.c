#include "tracker.h"

#include "adapter.h"

/* Nothing says when a suspended coroutine dies, so saved stacks are dropped at this number. Frames
 * can be read again from the coroutine, and only its open regions are lost. */
enum { MAX_SUSPENDED = 4096 };

static vms_tier tier_of(const vmj_frame *frame) {
    return vmj_is_script(frame) ? VMS_TIER_INTERP : VMS_TIER_NATIVE;
}

static uintptr_t token_of(const vmj_coroutine *coroutine, const vmj_value *link) {
    return (uintptr_t)(link - coroutine->stack);
}

static bool is_frame(uintptr_t token) { return token <= UINT32_MAX; }

/* Frames of the profiler's own module, and those that LuaJIT makes for errors, are not tracked. */
static bool is_hidden(vmj_tracker *tracker, const vmj_value *link) {
    const vmj_function *function = vmj_pointer(link[-1]);
    if (!vmj_holds(link[-1], VMJ_FUNCTION))
        return true;
    if (function->builtin != VMJ_C_FUNCTION)
        return false;
    vmj_frame frame = vmj_frame_of(function);
    return !vmj_name(tracker->namer, &frame);
}

/* The nearest tracked frame under `link`, or NULL. */
static const vmj_value *caller_of(vmj_tracker *tracker, const vmj_coroutine *coroutine,
                                  const vmj_value *link) {
    if (!vmj_link_kind(*link))
        return vmj_own_link(vmj_caller_link(link));
    do
        link = vmj_caller_link(link);
    while (!vmj_is_bottom(coroutine, link) && is_hidden(tracker, link));
    return vmj_is_bottom(coroutine, link) ? NULL : vmj_own_link(link);
}

static void reenter_frames(vmj_tracker *tracker, const vmj_coroutine *coroutine,
                           const vmj_value *link) {
    vmj_stack stack = vmj_scratch_stack(VMJ_MAX_FRAMES);
    vmj_stack_walk_one(&stack, coroutine, (vmj_position){.base = link + 1}, 0);
    for (const vmj_frame *frame = stack.frames + stack.depth; frame-- > stack.frames;) {
        vms_fn fn = vmj_name(tracker->namer, frame);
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

static bool free_saved_stack(void *context, vms_map_entry *entry) {
    (void)context;
    vms_stack_free((vms_stack *)(uintptr_t)entry->value);
    return false;
}

static vms_stack *saved_stack(const vmj_tracker *tracker, const vmj_coroutine *coroutine) {
    return (vms_stack *)(uintptr_t)vms_map_get(&tracker->suspended, (uintptr_t)coroutine, 0);
}

static void forget_stack(vmj_tracker *tracker, const vmj_coroutine *coroutine) {
    vms_stack_free(saved_stack(tracker, coroutine));
    vms_map_remove(&tracker->suspended, (uintptr_t)coroutine, 0);
}

static void suspend_innermost(vmj_tracker *tracker) {
    const vmj_coroutine *coroutine = tracker->chain.members[--tracker->chain.length];
    if (!is_frame(vms_top_frame(tracker->thread))) { /* It has returned. */
        forget_stack(tracker, coroutine);
        vms_stack_suspend(tracker->thread, NULL);
        return;
    }
    vms_stack *saved = saved_stack(tracker, coroutine);
    if (!saved && tracker->suspended.count >= MAX_SUSPENDED)
        vms_map_visit(&tracker->suspended, free_saved_stack, NULL);
    if (!saved && (saved = vms_stack_new()) &&
        !vms_map_put(&tracker->suspended, (uintptr_t)coroutine, 0, (uintptr_t)saved)) {
        vms_stack_free(saved);
        saved = NULL;
    }
    vms_stack_suspend(tracker->thread, saved);
}

static void switch_to(vmj_tracker *tracker, const vmj_coroutine *running, bool starting) {
    vmj_chain now;
    vmj_chain_find(&now, running->global, running, VMJ_AT_REST);
    vmj_chain *known = &tracker->chain;
    if (!known->length)
        known->members[known->length++] = now.members[0];
    while (known->length > now.length ||
           known->members[known->length - 1] != now.members[known->length - 1])
        suspend_innermost(tracker);
    if (starting) /* A dead coroutine may have been at this address. */
        forget_stack(tracker, running);
    while (known->length < now.length) {
        const vmj_coroutine *resumer = known->members[known->length - 1];
        const vmj_value *link = resumer->base - 1;
        if (vmj_is_bottom(resumer, link))
            link = NULL;
        else
            link =
                is_hidden(tracker, link) ? caller_of(tracker, resumer, link) : vmj_own_link(link);
        return_to(tracker, resumer, link);
        known->members[known->length] = now.members[known->length];
        vms_stack_resume(tracker->thread, saved_stack(tracker, known->members[known->length++]));
    }
    tracker->running = running;
}

static void set_stepping(vmj_tracker *tracker, lua_State *L, bool stepping) {
    if (tracker->stepping != stepping)
        lua_sethook(L, tracker->hook, VMJ_TRACKED_EVENTS | (stepping ? LUA_MASKCOUNT : 0),
                    stepping);
    tracker->stepping = stepping;
}

static void on_call(vmj_tracker *tracker, lua_State *L, lua_Debug *event, const vmj_value *link) {
    const vmj_coroutine *coroutine = vmj_coroutine_of(L);
    vmj_frame frame = vmj_frame_of(vmj_pointer(link[-1]));
    vms_fn fn = vmj_name_callee(tracker->namer, &frame, L, event);
    uintptr_t token = token_of(coroutine, link);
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
    if (vms_unwind_to(tracker->thread, token))
        vms_exit(tracker->thread, token);
    else
        return_to(tracker, coroutine, caller_of(tracker, coroutine, link));
    unsigned kind = vmj_link_kind(*link);
    set_stepping(tracker, L, kind && kind != VMJ_LINK_CONTINUATION);
}

void vmj_track(vmj_tracker *tracker, lua_State *L, lua_Debug *event) {
    const vmj_coroutine *coroutine = vmj_coroutine_of(L);
    const vmj_value *link = vmj_own_link(coroutine->base - 1);
    if (VMS_UNLIKELY(coroutine != tracker->running))
        switch_to(tracker, coroutine,
                  event->event == LUA_HOOKCALL && !caller_of(tracker, coroutine, link));
    if (event->event == LUA_HOOKCALL) {
        on_call(tracker, L, event, link);
    } else if (event->event == LUA_HOOKRET) {
        on_return(tracker, L, link);
    } else {
        return_to(tracker, coroutine, link);
        set_stepping(tracker, L, false);
    }
}

void vmj_tracker_catch_up(vmj_tracker *tracker, lua_State *L) {
    const vmj_coroutine *coroutine = vmj_coroutine_of(L);
    switch_to(tracker, coroutine, false);
    if (!vmj_is_bottom(coroutine, coroutine->base - 1))
        return_to(tracker, coroutine, caller_of(tracker, coroutine, coroutine->base - 1));
}

void vmj_tracker_clear(vmj_tracker *tracker) {
    for (; tracker->chain.length > 1; tracker->chain.length--)
        vms_stack_suspend(tracker->thread, NULL);
    vms_unwind_to(tracker->thread, VMS_FRAME_BASE);
    vms_map_visit(&tracker->suspended, free_saved_stack, NULL);
    vms_map_clear(&tracker->suspended);
    tracker->running = NULL;
    tracker->stepping = false;
}
