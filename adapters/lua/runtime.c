/* Puts the adapter into a state, and takes it out again. */
#include "runtime.h"

#include "allocator.h"
#include "binding.h"
#include "calibration.h"
#include "calls.h"
#include "closing.h"
#include "collector.h"
#include "coroutines.h"
#include "debug_library.h"
#include "direct_hook.h"
#include "events.h"
#include "facts.h"
#include "hooks.h"
#include "host.h"
#include "modules.h"
#include "pauses.h"
#include "resumes.h"
#include "session.h"

#include <errno.h>
#include <link.h>

#if LUA_VERSION_NUM == 501
/* 5.1's API cannot find the main thread. Without the structs, a coroutine that opens the module
 * stands in for it. */
static const char main_key;
#endif

void vml_runtime_open(lua_State *L) {
#if LUA_VERSION_NUM == 501
    lua_pushthread(L);
    vml_registry_set(L, &main_key);
#endif
    vml_coroutines_open(L);
    vml_debug_library_open(L);
    vml_collector_open(L);
}

static lua_State *main_thread(lua_State *L) {
#if LUA_VERSION_NUM == 501
    if (vml_facts.direct)
        return vml_main_of(vm_of(L)->global);
    vml_registry_get(L, &main_key);
#else
    lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
#endif
    lua_State *main = lua_tothread(L, -1);
    lua_pop(L, 1);
    return main;
}

static void configure(vml_state *state, lua_State *L, vml_group *group) {
    vms_recording *recording = state->recording = group->recording;
    state->group = group;
    state->tasks.calls = vms_records(recording, VMS_RECORD_CALLS);
    state->traces = vms_records(recording, VMS_RECORD_TRACE);
    state->exact_clock = vms_setting_of(recording, VMS_SETTING_EXACT_CLOCK);
    state->hook = state->global ? vml_direct_hook : vml_general_hook;
    vml_pauses_choose_hooks(state);
    state->tasks.has_loop = vml_modules_have_loop(L);
    if (!state->global || state->tasks.has_loop || state->hook_mask || state->exact_clock ||
        vms_records(recording, VMS_RECORD_ALLOC | VMS_RECORD_GC))
        vml_coroutines_follow(state);

    vml_natives_open(&state->natives, L);
    vml_coroutines_name(state);
    if (state->types)
        vml_arguments_open(&state->arguments, L,
                           (uint32_t)vms_setting_of(recording, VMS_SETTING_TYPE_LIMIT));
    state->heap_bytes = (ptrdiff_t)lua_gc(L, LUA_GCCOUNT, 0) * 1024 + lua_gc(L, LUA_GCCOUNTB, 0);
}

static void catch_up(vml_state *state, lua_State *L) {
    vml_coroutines_switch(state, L);
    if (state->calls)
        vml_calls_align(state, vml_innermost(state, L));
}

/* The `lua` command runs the program from a C function of its own, and boot.lua is not the user's.
 */
static void hide_stack(vml_state *state, lua_State *L) {
    for (vml_frame frame = vml_innermost(state, L); frame.token; frame = vml_caller(state, frame))
        vml_frame_hide(state, frame);
}

/* That C function is also at the bottom of a program that starts recording itself, or is adopted.
 * False if there is none. */
static bool hide_nameless_entry(vml_state *state) {
    vml_frame outermost = vml_innermost(state, state->main);
    for (vml_frame frame = outermost; frame.token; frame = vml_caller(state, frame))
        outermost = frame;
    if (!outermost.token || vml_frame_is_script(state, outermost))
        return false;
    vms_fn fn = vml_frame_fn(state, outermost, VML_IN_HOOK);
    if (!fn || !vml_native_is_nameless(fn))
        return false;
    vml_frame_hide(state, outermost);
    return true;
}

vms_status vml_runtime_start(lua_State *L, const vml_start *start, vms_recording **recording) {
    vml_own_hooks_init();
    vml_start request = *start;
    request.may_join = start->may_join && !vml_state_of(L);
    vml_group *group;
    vms_status status = vml_host_join(&request, &group);
    if (status != VMS_OK)
        return status;
    /* Until the state has a thread, the adapter's own blocks would pass for native code's. */
    vms_blocks_mute();
    *recording = vms_active();
    vml_state *state =
        *recording == group->recording ? vml_state_new(L, main_thread(L), vml_allocate) : NULL;
    if (!state) {
        status = *recording == group->recording ? VMS_NO_MEMORY : VMS_STOPPED;
        vml_host_leave(group, false);
        vms_release(*recording);
        vms_blocks_unmute();
        return status;
    }
    configure(state, L, group);
    vml_frames_number_chunks(state, state->main);
    vml_frames_number_chunks(state, L);
    if (start->injected && !start->adopted)
        hide_stack(state, L);
    else if (!hide_nameless_entry(state) && start->adopted)
        state->is_called_by_host = state->global && state->hook_mask;

    vml_collector_start(state);
    vml_host_add(state, &request);
    vms_blocks_unmute();
    catch_up(state, state->main);
    catch_up(state, L);
    if (L != state->main)
        VML_STORE(state->announced[state->chain_length - 1], L);
    vml_hooks_take_all(state, L);
    vml_allocator_start(state, *recording);
    /* A program that embeds the adapter can resume from C, where no hook could be put back. */
    state->can_rest = (start->injected || start->guest) && state->global &&
                      !state->is_called_by_host && (state->hook_mask || state->allocations);
    vml_host_tick(state, true);
    vml_pauses_follow(state, vml_innermost(state, L), vms_hooks_may_rest(*recording));
    if (group->is_dismissed)
        vml_hooks_summon(state);
    if (start->injected || start->guest)
        vml_resumes_watch();
    return VMS_OK;
}

void vml_runtime_report_held(lua_State *L, bool exiting) {
    vml_state *state = vml_state_of(L);
    if (!state)
        return;
    if (exiting)
        vml_collector_finish(state);
    vms_samples_name(state->recording);
    if (state->natives.wants_scan || VML_LOAD(state->namer.has_new_provisional))
        vml_frames_scan(state, L);
}

vms_status vml_runtime_stop(lua_State *L) {
    vml_state *state = vml_state_of(L);
    if (!state)
        return VMS_STOPPED;
    vml_runtime_report_held(L, true);
    vml_host_tick(state, false);
    vml_hooks_release_all(state, L);
    vml_group *group = state->group;
    bool has_types = vms_records(state->recording, VMS_RECORD_TYPES);
    bool is_closing = vml_session_is_closing(L);
    vml_closing closing = {
        .group = group, .thread = state->frees ? state->thread : NULL, .main = state->main};
    if (!is_closing || state->has_private_runner || vml_host_count_states(group) <= 1)
        closing.thread = NULL;
    vml_host_remove(state);
    state->follows_blocks = state->frees = state->collector.watched = state->collector.cycles =
        false;
    if (has_types)
        vml_arguments_close(&state->arguments, L);
    vms_status status = closing.thread ? VMS_OK : vml_host_leave(group, is_closing);
    vml_calibration_close(state);
    vml_state_free(state, L);
    if (is_closing)
        vml_closing_follow(L, closing);
    return status;
}

void vml_runtime_follow_pause(lua_State *L, bool resumes) {
    vml_state *state = vml_state_of(L);
    if (state)
        vml_pauses_follow(state, vml_innermost(state, L),
                          !resumes && vms_hooks_may_rest(state->recording));
}

vms_thread *vml_runtime_thread(lua_State *L) {
    vml_state *state = vml_state_of(L);
    if (!state)
        return NULL;
    if (state->follows_switches)
        catch_up(state, L);
    return state->thread;
}

vml_tasks *vml_runtime_tasks(lua_State **L) {
    vml_state *state = vml_state_of(*L);
    if (!state)
        return NULL;
    vml_coroutines_follow(state);
    catch_up(state, *L);
    /* The region may still be open at the next resume, and must then be under its callers. */
    if (state->tasks.calls && VML_LOAD(state->is_resting))
        vml_calls_rebuild(state, vml_innermost(state, *L));
    *L = *L == state->main ? NULL : *L;
    return &state->tasks;
}

static int read_count(struct dl_phdr_info *library, size_t size, void *count) {
    (void)size;
    *(uint64_t *)count = library->dlpi_adds;
    return 1;
}

/* A C module's functions are named as soon as it is loaded. A thread that waits in one of them for
 * ever gives no later chance. */
void vml_runtime_required(lua_State *L, bool has_loop) {
    vml_state *state = vml_state_of(L);
    uint64_t libraries = 0;
    if (state && has_loop) {
        state->tasks.has_loop = true;
        vml_coroutines_follow(state);
    }
    if (state && dl_iterate_phdr(read_count, &libraries) && libraries != state->libraries) {
        int saved_errno = errno;
        state->libraries = libraries;
        vml_frames_scan(state, L);
        errno = saved_errno;
    }
}

void vml_runtime_running(lua_State *L) {
    vml_state *state = lua_checkstack(L, 1) ? vml_state_of(L) : NULL;
    if (!state)
        return;
    vml_host_notice_fork(state);
    vml_coroutines_announce(state, L);
}
