#include "events.h"

#include "binding.h"
#include "calls.h"
#include "collector.h"
#include "coroutines.h"
#include "frames.h"
#include "hooks.h"
#include "host.h"
#include "joining.h"
#include "jumps.h"
#include "pauses.h"
#include "redis.h"
#include "sampler.h"
#include "stack_limit.h"

static void observe_arguments(vml_state *state, lua_State *L, lua_Debug *event) {
    vml_frame frame = {L, (uintptr_t)event->i_ci, 0};
    vms_fn fn = vml_frame_is_script(state, frame) ? vml_frame_fn(state, frame, VML_IN_HOOK) : 0;
    if (!fn)
        return;
    state->muted = true;
    vml_arguments_observe(&state->arguments, L, event, fn);
    state->muted = false;
}

/* Frames may have come and gone unseen, so their tokens prove nothing. */
static void recover(vml_state *state) {
    VML_STORE(state->hook_lost, false);
    vml_hooks_report_loss(state);
    vms_unwind_to(state->thread, VMS_FRAME_BASE);
}

static void answer_summons(vml_state *state, lua_State *L, const lua_Debug *event) {
    state->is_summoned = state->has_heard_summons = false;
    vml_state_relax_allocator(state);
    vml_sampler_note_stack(state);
    if (!state->can_rest)
        return;
    vml_frame frame = vml_innermost(state, L);
    vml_pauses_follow(state, event->event == LUA_HOOKCALL ? vml_caller(state, frame) : frame,
                      vms_hooks_may_rest(state->recording));
}

static void name_frames_for_redis(vml_state *state, lua_State *L) {
    VML_STORE(state->sampler.wants_names, false);
    if (!vml_redis_name_root(state))
        return;
    vml_frames_name_all(state, L);
    if (L != state->main)
        vml_frames_name_all(state, state->main);
}

/* False if the state has left the recording, and is gone. */
static bool handle(vml_state *state, lua_State *L, lua_Debug *event) {
    bool plain = state->calls && !state->types && !state->traces && state->thread;
    VML_STORE(state->fast, plain ? L : NULL);
    atomic_signal_fence(memory_order_seq_cst);
    if (VML_LOAD(state->is_summoned))
        answer_summons(state, L, event);
    if (state->group && state->group->is_dismissed) {
        vml_joining_leave(L, event);
        return false;
    }
    vml_host_notice_fork(state);
    if (VML_LOAD(state->collector.due))
        vml_collector_between_steps(state);
    if (state->follows_switches && L != VML_LOAD(state->running))
        vml_coroutines_switch(state, L);
    if (L == VML_LOAD(state->parked))
        vml_hooks_unpark(state);
    if (VML_LOAD(state->hook_lost))
        recover(state);
    if (VML_LOAD(state->sampler.is_deferred))
        vml_sampler_submit(state, L, event);
    if (VML_LOAD(state->sampler.wants_names))
        name_frames_for_redis(state, L);
    if (VML_LOAD(state->namer.wants_owner) && vms_now_ns() >= VML_LOAD(state->next_scan_ns))
        vml_frames_rename(state, L);
    if (state->calls)
        vml_calls_event(state, L, event);
    if (state->hook_mask & LUA_MASKLINE)
        vml_jumps_event(state, L, event);
    if (state->types && vml_is_call(event))
        observe_arguments(state, L, event);
    if (vms_calibration_due(state->thread))
        vml_host_calibrate(state);
    if (state->global && vml_is_near_stack_limit(L))
        vml_hooks_park(state, L);
    else if (!vml_hooks_are_needed(state) && lua_gethook(L) == vml_shared_hook)
        vml_hooks_release(state, L);
    return true;
}

void vml_borrowed_hook(lua_State *L, lua_Debug *event) {
    vml_state *state = vml_state_of(L);
    if (state)
        handle(state, L, event);
    else
        vml_joining_adopt(L, event);
}

void vml_general_hook(lua_State *L, lua_Debug *event) {
    vml_state *state = vml_state_of(L);
    if (!state) {
        lua_sethook(L, NULL, 0, 0);
        return;
    }
    if (lua_gethookmask(L) != state->hook_mask && vml_hook_is_exclusive(lua_gethook(L)))
        vml_hooks_set(state, L, state->hook_mask);
    handle(state, L, event);
}

/* The guest goes last, since it may raise an error or yield. */
void vml_shared_hook(lua_State *L, lua_Debug *event) {
    vml_state *state = vml_state_of(L);
    if (!state) {
        lua_sethook(L, NULL, 0, 0);
        return;
    }
    vml_guest guest = vml_hooks_guest_of(state, L);
    bool is_recorded = handle(state, L, event);
    if (!(guest.mask & vml_mask_of(event)))
        return;
    guest.hook(L, event);
    /* HAProxy's hook sets itself again. */
    if (is_recorded && lua_gethook(L) == guest.hook && (state = vml_state_of(L)))
        vml_hooks_retake(state, L);
}
