#include "calls.h"

#include <stdlib.h>

static void rebuild(vml_state *state, vml_frame innermost) {
    size_t count = 0;
    for (vml_frame frame = innermost; frame.token; frame = vml_caller(state, frame))
        count++;
    uintptr_t *tokens = malloc(count * sizeof *tokens);
    if (!tokens) {
        vms_loss(state->recording, "stacks that could not be rebuilt", 1);
        return;
    }
    vml_frame frame = innermost;
    for (size_t i = 0; i < count; i++, frame = vml_caller(state, frame))
        tokens[i] = frame.token;
    while (count--) {
        frame.token = tokens[count];
        vms_fn fn = vml_frame_fn(state, frame, VML_IN_HOOK);
        if (fn)
            vms_reenter(state->thread, fn, VMS_TIER_INTERP, frame.token);
    }
    free(tokens);
}

/* With a NULL `into`, it gives an upper bound of the count. */
static size_t list_running(vml_state *state, vml_frame frame, vms_running_frame *into) {
    size_t count = 0;
    for (size_t link = state->chain_length; link--;) {
        for (; frame.token; frame = vml_caller(state, frame)) {
            vms_fn fn = into ? vml_frame_fn(state, frame, VML_IN_HOOK) : 0;
            if (fn)
                into[count] = (vms_running_frame){fn, VMS_TIER_INTERP, frame.token};
            count += fn || !into;
        }
        if (!link)
            break;
        if (into)
            into[count] = (vms_running_frame){.token = VMS_FRAME_BASE};
        count++;
        frame = vml_innermost(state, state->chain[link - 1]);
    }
    return count;
}

void vml_calls_rebuild(vml_state *state, vml_frame innermost) {
    vms_running_frame *frames = malloc((list_running(state, innermost, NULL) + 1) * sizeof *frames);
    if (!frames)
        vms_loss(state->recording, "stacks that could not be rebuilt", 1);
    vms_stack_rebuild(state->thread, frames, frames ? list_running(state, innermost, frames) : 0);
    free(frames);
}

/* 5.1's public API does not announce a tail call. The callee is entered one level up, and has
 * quietly taken its caller's place by the next event. */
static void notice_replaced_frame(vml_state *state, vml_frame frame) {
    vms_fn fn = vml_frame_fn(state, frame, VML_IN_HOOK);
    if (vms_current_fn(state->thread) != fn) {
        vms_exit(state->thread, frame.token);
        vms_reenter(state->thread, fn, VMS_TIER_INTERP, frame.token);
    }
}

void vml_calls_align(vml_state *state, vml_frame frame) {
    uintptr_t top = vms_top_frame(state->thread);
    if (top == frame.token)
        return;
    while (frame.token && !vml_frame_fn(state, frame, VML_IN_HOOK))
        frame = vml_caller(state, frame);
    bool unwinds = top != frame.token && vml_is_frame_token(top);
    bool sees_tail_calls = LUA_VERSION_NUM > 501 || state->global;
    if (unwinds && state->traces && sees_tail_calls)
        vms_trace_failure(state->thread, 0);
    if (!frame.token)
        vms_unwind_to(state->thread, VMS_FRAME_BASE);
    else if (!vms_unwind_to(state->thread, frame.token))
        rebuild(state, frame);
    else if (unwinds && !sees_tail_calls)
        notice_replaced_frame(state, frame);
}

/* Lua has already padded or cut a Lua function's arguments, so only its caller's code can tell. */
static void trace_arguments(vml_state *state, vml_frame frame, bool replaced_caller) {
    if (!vml_frame_is_script(state, frame)) {
        vms_trace_arguments(state->thread, (uint32_t)lua_gettop(frame.L));
    } else if (state->global && !replaced_caller) {
        vm_instruction call = vml_calling_instruction(frame.L, vm_caller(frame.token));
        if ((vm_opcode(call) == VM_OP_CALL || vm_opcode(call) == VM_OP_TAILCALL) &&
            vm_operand_b(call))
            vms_trace_arguments(state->thread, (uint32_t)vm_operand_b(call) - 1);
    }
}

static void enter(vml_state *state, vml_frame frame, bool tail) {
    /* Before 5.4, a tail call is announced in a frame of its own, which then moves down. */
    bool in_place = tail && LUA_VERSION_NUM >= 504;
    vml_frame below = in_place ? frame : vml_caller(state, frame);
    vml_calls_align(state, below);
    vms_fn fn = vml_frame_fn(state, frame, VML_IN_HOOK);
    if (!fn)
        return;
    if (state->traces)
        trace_arguments(state, frame, in_place);
    if (tail)
        vms_tail_call(state->thread, fn, VMS_TIER_INTERP, below.token);
    else
        vms_enter(state->thread, fn, VMS_TIER_INTERP, frame.token);
}

static void leave(vml_state *state, vml_frame frame) {
    bool shown =
        vms_top_frame(state->thread) == frame.token || vml_frame_fn(state, frame, VML_IN_HOOK);
    vml_calls_align(state, frame);
    if (shown)
        vms_exit(state->thread, frame.token);
}

void vml_calls_event(vml_state *state, lua_State *L, lua_Debug *event) {
    vml_frame frame = {L, (uintptr_t)event->i_ci, 0};
    if (event->event == LUA_HOOKCALL)
        enter(state, frame, state->global && vml_is_tail_call_51(L, frame.token));
    else if (event->event == LUA_HOOKTAILCALL)
        enter(state, frame, true);
    else if (event->event == LUA_HOOKRET)
        leave(state, frame);
}
