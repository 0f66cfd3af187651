#include "calls.h"

#include "arguments.h"
#include "arrival.h"
#include "calibration.h"
#include "newest.h"
#include "safepoint.h"
#include "threads.h"
#include "tracker.h"
#include "turns.h"

#include <luajit.h>

static _Atomic(lua_CFunction) original_sethook, original_gethook;

static void observe_arguments(vmj_state *state, lua_State *L, lua_Debug *event) {
    vmj_frame frame = vmj_frame_of(vmj_pointer(vmj_coroutine_of(L)->base[-2]));
    if (!frame.parameters || frame.first_line < 0 || vms_is_paused(state->recording))
        return;
    /* Not counted up and down, because a finaliser's error can leave from here. */
    state->busy = true;
    vml_arguments_observe(&state->calls.arguments, L, event, vmj_name(&state->namer, &frame));
    state->busy = false;
}

static bool is_in_script(lua_State *L) {
    const vmj_function *function = vmj_function_in(vmj_coroutine_of(L)->base[-2]);
    return function && !function->builtin;
}

static void on_hook(lua_State *L, lua_Debug *event) {
    vmj_state *state = vmj_state_of(L);
    if (!state) /* C code has saved the hook, and put it back after the recording. */
        return;
    /* A built-in that is about to run must not be changed. */
    if (VMS_UNLIKELY(state->is_due) && is_in_script(L)) {
        const vms_recording *recording = state->recording;
        vmj_arrive(L);
        state = vmj_state_of(L);
        if (!state || state->recording != recording || !state->calls.active)
            return;
    }
    vmj_threads_follow(state);
    if (state->features & VMS_RECORD_CALLS) {
        vmj_newest_report(state);
        if (VMS_UNLIKELY(vmj_turns_last(state) != L))
            vmj_turns_catch_up(state, L);
        vmj_track(&state->calls.tracker, L, event);
        if (vms_calibration_due(state->thread))
            vmj_calibrate(state);
    }
    if ((state->features & VMS_RECORD_TYPES) && event->event == LUA_HOOKCALL)
        observe_arguments(state, L, event);
}

static void catch_up(vmj_state *state, lua_State *L) {
    vmj_turns_catch_up(state, L);
    vmj_tracker_catch_up(&state->calls.tracker, L);
}

static void expect_own_hook(vmj_state *state, bool expected) {
    state->calls.hook_epoch += state->calls.hook_epoch % 2 != expected;
}

static void report_conflict(vmj_state *state, const char *text) {
    vms_note(state->recording,
             state->features & VMS_RECORD_CALLS ? VMS_RECORD_CALLS : VMS_RECORD_TYPES, text);
}

void vmj_calls_check_hook(vmj_state *state) {
    unsigned epoch = state->calls.hook_epoch;
    lua_Hook hook = __atomic_load_n(&vmj_execution_of(state->global)->hook, __ATOMIC_SEQ_CST);
    if (epoch % 2 && hook != on_hook && !vmj_is_safepoint_hook(hook) &&
        atomic_compare_exchange_strong(&state->calls.hook_epoch, &epoch, epoch + 1))
        report_conflict(state,
                        "C code replaced the hook with lua_sethook. Later calls are missing, and "
                        "their time is shown in the function that was running then.");
}

static void install_hook(vmj_state *state, lua_State *L) {
    state->calls.tracker.stepping = false;
    lua_sethook(L, on_hook, state->features & VMS_RECORD_CALLS ? VMJ_TRACKED_EVENTS : LUA_MASKCALL,
                0);
    expect_own_hook(state, true);
}

/* A state has one hook, and the program's comes first. */
static bool claim_hook(vmj_state *state, lua_State *L) {
    if (state->features & VMS_RECORD_CALLS) {
        vmj_turns_clear(state);
        vmj_tracker_clear(&state->calls.tracker);
    }
    if (!lua_gethook(L)) {
        install_hook(state, L);
        return true;
    }
    report_conflict(
        state, "The program set a hook of its own, as debuggers and coverage tools do. Calls made "
               "while it was set are missing. A recording of samples works beside such a hook.");
    return false;
}

static int sethook(lua_State *L) {
    vmj_state *state = vmj_state_of(L);
    if (!state)
        return original_sethook(L);
    vmj_threads_follow(state);
    expect_own_hook(state, false);
    int results = original_sethook(L);
    if (state->calls.active && claim_hook(state, L) && (state->features & VMS_RECORD_CALLS))
        catch_up(state, L);
    return results;
}

static int gethook(lua_State *L) {
    vmj_state *state = vmj_state_of(L);
    if (state)
        vmj_threads_follow(state);
    if (!state || lua_gethook(L) != on_hook)
        return original_gethook(L);
    int mask = lua_gethookmask(L), count = lua_gethookcount(L);
    expect_own_hook(state, false);
    lua_sethook(L, NULL, 0, 0);
    int results = original_gethook(L);
    lua_sethook(L, on_hook, mask, count);
    expect_own_hook(state, true);
    return results;
}

/* In a finaliser, luaJIT_setmode raises an error. */
static void set_compiler(vmj_state *state, lua_State *L, int mode) {
    if (!(state->global->hook_flags & VMJ_HOOK_FINALISING))
        luaJIT_setmode(L, 0, LUAJIT_MODE_ENGINE | mode);
}

void vmj_calls_flush_traces(vmj_state *state, lua_State *L) {
    set_compiler(state, L, LUAJIT_MODE_FLUSH);
}

static void stop_compiler(vmj_state *state, lua_State *L) {
    state->calls.jit_was_on = state->global->dispatch_flags & VMJ_DISPATCH_JIT_ON;
    set_compiler(state, L, LUAJIT_MODE_OFF);
    set_compiler(state, L, LUAJIT_MODE_FLUSH);
}

static void give_hook_and_compiler_back(vmj_state *state, lua_State *L) {
    state->calls.active = false;
    expect_own_hook(state, false);
    if (lua_gethook(L) == on_hook)
        lua_sethook(L, NULL, 0, 0);
    if (state->calls.jit_was_on)
        set_compiler(state, L, LUAJIT_MODE_ON);
    state->calls.jit_was_on = false;
}

/* A borrowed hook would later be given back as it was, and so undo any change. */
static void reach_safepoint(vmj_state *state, lua_State *L) {
    if (!vmj_is_safepoint_hook(lua_gethook(L)))
        return;
    vmj_safepoint_cancel(state);
    state->lent.callback(state);
}

void vmj_calls_rest(vmj_state *state, lua_State *L) {
    reach_safepoint(state, L);
    give_hook_and_compiler_back(state, L);
    vml_tasks_drop_innermost_frames(&state->tasks);
}

void vmj_calls_wake(vmj_state *state, lua_State *L) {
    stop_compiler(state, L);
    reach_safepoint(state, L);
    if (state->features & VMS_RECORD_CALLS)
        vmj_turns_catch_up(state, L);
    state->calls.active = true;
    if (lua_gethook(L)) {
        claim_hook(state, L);
        return;
    }
    install_hook(state, L);
    if (state->features & VMS_RECORD_CALLS) {
        vmj_tracker_rebuild(&state->calls.tracker);
        vmj_tracker_step(&state->calls.tracker, L);
    }
}

void vmj_calls_start(vmj_state *state, lua_State *L, bool injected) {
    bool calls = state->features & VMS_RECORD_CALLS;
    stop_compiler(state, L);
    vms_note(state->recording, calls ? VMS_RECORD_CALLS : VMS_RECORD_TYPES,
             "The JIT was turned off, because compiled code reports no calls. Times are those of "
             "the interpreter. Finalisers run without hooks, so their calls are not seen.");
    if (state->features & VMS_RECORD_TYPES)
        vml_arguments_open(&state->calls.arguments, L,
                           (uint32_t)vms_setting_of(state->recording, VMS_SETTING_TYPE_LIMIT));
    state->calls.tracker = (vmj_tracker){.thread = state->thread,
                                         .state = state,
                                         .hook = on_hook,
                                         .tracing = state->features & VMS_RECORD_TRACE};
    vml_wrap(&original_sethook, L, "debug", "sethook", sethook);
    vml_wrap(&original_gethook, L, "debug", "gethook", gethook);
    state->calls.active = true;
    if (claim_hook(state, L) && calls && !injected)
        catch_up(state, L);
}

void vmj_calls_stop(vmj_state *state, lua_State *L) {
    give_hook_and_compiler_back(state, L);
    if (state->features & VMS_RECORD_CALLS)
        vmj_tracker_clear(&state->calls.tracker);
    if (state->features & VMS_RECORD_TYPES)
        vml_arguments_close(&state->calls.arguments, L);
}
