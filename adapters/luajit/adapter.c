/* Puts the adapter into a state and takes it out, for the `vmscope` module that Lua and LuaJIT
 * share. */
#include "allocator.h"
#include "attach.h"
#include "builtins.h"
#include "calibration.h"
#include "calls.h"
#include "cycles.h"
#include "entries.h"
#include "events.h"
#include "exits.h"
#include "headroom.h"
#include "heap.h"
#include "modules.h"
#include "newest.h"
#include "nginx.h"
#include "objects.h"
#include "pauses.h"
#include "recording.h"
#include "regions.h"
#include "resumes.h"
#include "safepoint.h"
#include "sampler.h"
#include "session.h"
#include "sightings.h"
#include "threads.h"
#include "trail.h"
#include "turns.h"

#include <stdio.h>

/* Pushes package.path, and gives it if it is a string. */
static const char *push_module_path(lua_State *L) {
    vml_push_module(L, "package");
    bool is_text = vml_raw_field(L, -1, "path") == LUA_TSTRING;
    lua_remove(L, -2);
    return is_text ? lua_tostring(L, -1) : NULL;
}

/* Only the module's `start` has a Lua caller to raise an error in. */
static vms_status refuse(lua_State *L, const vml_start *start) {
    static const char reason[] =
        "vmscope: this LuaJIT cannot be profiled. The adapter needs a "
        "build for x86-64 or aarch64 with 64-bit references, and the call process_vm_readv.";
    if (!start->injected && !start->may_join)
        luaL_error(L, "%s", reason);
    if (start->injected || start->options)
        fprintf(stderr, "%s\n", reason);
    return VMS_UNSUPPORTED;
}

/* A program may add templates and modules while it runs. */
static void learn_modules(vmj_state *state, lua_State *L) {
    vmj_name_exports(&state->namer, L);
    vmj_recording_declare_libraries(state->recording, push_module_path(L));
    lua_pop(L, 1);
}

void vml_runtime_open(lua_State *L) { (void)L; }

void vml_runtime_running(lua_State *L) {
    vmj_state *state = vmj_state_of(L);
    if (!state)
        return;
    vmj_threads_follow(state);
    vmj_resumes_announce(state, L);
}

static void notice_loop(vmj_state *state, lua_State *L) {
    state->tasks.has_loop = true;
    vmj_builtins_watch(state, L);
    vmj_turns_catch_up(state, L);
}

/* A host adds its own modules after the libraries have been opened, and requires others as it goes.
 */
void vml_runtime_required(lua_State *L, bool has_loop) {
    vmj_state *state = vmj_state_of(L);
    if (!state)
        return;
    bool is_new_nginx = state->is_guest && !state->nginx.is_active && vmj_nginx_owns(L);
    if (!has_loop && !is_new_nginx && (state->tasks.has_loop || !vml_modules_have_loop(L)))
        return;
    vmj_threads_follow(state);
    if (is_new_nginx)
        vmj_nginx_start(state, L);
    learn_modules(state, L);
    notice_loop(state, L);
}

/* The string is kept in the registry, so that no other can take its address. */
static const vmj_string *find_own_source(lua_State *L) {
    static const char key;
    lua_pushliteral(L, VML_OWN_SOURCE);
    const vmj_string *source = (const vmj_string *)lua_tostring(L, -1) - 1;
    vml_registry_set(L, &key);
    return source;
}

static void start_jit_events(vmj_state *state, lua_State *L) {
    vmj_events_start(state, L);
    if (!state->events.is_listening || !vmj_layout.events_share_stack)
        return;
    vmj_headroom_start(state);
    vmj_allocator_wrap(state);
}

static void put_in(vmj_state *state, lua_State *L, const vml_start *start) {
    vmj_attach_init();
    state->features = (vms_features)vms_setting_of(state->recording, VMS_SETTING_FEATURES);
    state->is_guest = start->injected || start->guest;
    state->is_adopted = start->adopted;
    state->own_source = find_own_source(L);
    vmj_namer_open(&state->namer, &vmj_lessee);
    vmj_exports_open(&state->exports, L);
    state->thread = vmj_sightings_take(state->global);
    if (state->thread) /* In a forked child, it goes on at its first probe. */
        vms_locate(state->thread, NULL, 0);
    else
        state->thread = vms_thread_begin(state->recording, start->thread_name, 0, state->global);
    vmj_turns_start(state);
    const vmj_global *outer = vmj_threads_start(state);
    vmj_state_publish(state);
    if (state->is_guest) {
        vmj_entries_watch();
        vmj_nginx_start(state, L);
    }
    learn_modules(state, L);
    bool has_loop = vml_modules_have_loop(L);

    if (state->features & VMJ_HOOKED)
        vmj_calls_start(state, L, start->injected);
    if (state->features & VMS_RECORD_JIT)
        start_jit_events(state, L);
    vmj_pauses_follow(state, L, vms_hooks_may_rest(state->recording));
    if (!state->is_resting)
        vmj_heap_start(state);
    if (state->features & VMS_RECORD_CALLS)
        vmj_allocator_follow_turns(state);
    if (has_loop)
        notice_loop(state, L);
    if (start
            ->injected) /* It was made by code that another state has called, and has yet to run. */
        vmj_threads_return_to(outer);
}

vms_status vml_runtime_start(lua_State *L, const vml_start *start, vms_recording **recording) {
    bool is_known = vmj_runtime_inspect(push_module_path(L));
    lua_pop(L, 1);
    if (!is_known)
        return refuse(L, start);
    /* nginx runs init_by_lua again in the new state of each reload. */
    vml_start request = *start;
    request.may_join = !vmj_state_of(L) && (start->may_join || vmj_nginx_owns(L));
    vms_status status = vmj_recording_join(&request, recording);
    if (status != VMS_OK)
        return status;
    vml_runtime_stop(L); /* It may have yet to leave a recording that has ended. */
    vmj_state *state = vmj_state_new(vmj_coroutine_of(L)->global);
    if (!state) {
        vms_loss(*recording, "LuaJIT states, beyond 4,096 at once or for want of memory", 1);
        vmj_recording_leave(*recording, start->adopted);
        vms_release(*recording);
        return VMS_NO_MEMORY;
    }
    state->recording = *recording;
    vmj_recording_note_missing_words(*recording);
    put_in(state, L, start);
    return VMS_OK;
}

void vml_runtime_report_held(lua_State *L, bool exiting) {
    vmj_state *state = vmj_state_of(L);
    if (!state)
        return;
    vmj_threads_follow(state);
    /* A function is renamed by its export only once it has an id. */
    vms_samples_name(state->recording);
    learn_modules(state, L);
    vmj_newest_report(state);
    if (state->features & VMS_RECORD_JIT)
        vmj_exits_report_held(state);
    if (exiting)
        vmj_cycles_stop(state);
}

vms_status vml_runtime_stop(lua_State *L) {
    vmj_state *state = vmj_state_of(L);
    if (!state)
        return VMS_STOPPED;
    const vmj_global *outer = vmj_threads_move(state);
    vmj_safepoint_cancel(state);
    vml_runtime_report_held(L, true);
    vmj_nginx_stop(state, L);
    vmj_turns_stop(state);
    bool is_unwrapped = vmj_allocator_unwrap(state);
    vmj_newest_report(state);
    vmj_events_stop(state, L);
    if (state->features & VMJ_HOOKED)
        vmj_calls_stop(state, L);
    /* The frees of its objects would not be seen. Those of the last state are in the final census,
     * which is therefore taken now. */
    bool is_live = state->features & VMS_RECORD_LIVE;
    if (is_live && vmj_recording_has_others())
        vmj_objects_disown(state->thread, state->global);
    vmj_threads_stop(state);
    bool is_closing = vml_session_is_closing(L);
    vms_status status =
        vmj_recording_leave(state->recording, state->is_adopted && is_closing && !is_live);
    vms_thread_end(state->thread);
    vmj_recording_drop_heap(state);
    vmj_calibration_close(state);
    vmj_namer_close(&state->namer);
    vmj_state_free(state, !is_unwrapped);
    vmj_threads_return_to(outer);
    return status;
}

void vml_runtime_follow_pause(lua_State *L, bool resumes) {
    vmj_state *state = vmj_state_of(L);
    if (state)
        vmj_pauses_follow(state, L, !resumes && vms_hooks_may_rest(state->recording));
}

vms_thread *vml_runtime_thread(lua_State *L) {
    vmj_state *state = vmj_state_of(L);
    if (!state)
        return NULL;
    vmj_threads_follow(state);
    vmj_newest_report(state);
    return state->thread;
}

vml_tasks *vml_runtime_tasks(lua_State **L) {
    if (!vml_runtime_thread(*L))
        return NULL;
    vmj_state *state = vmj_state_of(*L);
    vmj_trail_forget(state); /* A region changes what the path stands on. */
    vmj_builtins_watch(state, *L);
    bool is_main = vmj_coroutine_of(*L) == state->global->main;
    /* nginx runs a filter on the main thread, as part of the turn that sends the output. */
    if (!is_main || !state->nginx.is_active)
        vmj_turns_catch_up(state, *L);
    if (!is_main && vmj_turns_last(state) != *L) {
        vms_loss(state->recording, "regions in coroutines that are nested over 250 deep", 1);
        return NULL;
    }
    /* The region may still be open at the next resume, and must then be under its callers. */
    if (state->is_resting && state->tasks.calls && vmj_turns_last(state) == *L)
        vmj_tracker_rebuild(&state->calls.tracker);
    *L = is_main ? NULL : *L;
    return &state->tasks;
}
