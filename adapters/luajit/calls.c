#include "calls.h"

#include "adapter.h"
#include "arguments.h"
#include "heap.h"
#include "safepoint.h"
#include "threads.h"
#include "tracker.h"
#include "turns.h"

#include <luajit.h>

static vmj_tracker tracker;
static vml_arguments arguments;
static bool active, jit_was_on;
static atomic_uint hook_epoch; /* Odd while the hook should be the adapter's. */
static _Atomic(lua_CFunction) original_sethook, original_gethook;

static void observe_arguments(lua_State *L, lua_Debug *event) {
    vmj_frame frame = vmj_frame_of(vmj_pointer(vmj_coroutine_of(L)->base[-2]));
    if (!frame.parameters || frame.first_line < 0 || vms_is_paused(vmj.recording))
        return;
    /* Not counted up and down, because a finaliser's error can leave from here. */
    vmj.busy = true;
    vml_arguments_observe(&arguments, L, event, vmj_name(&vmj.namer, &frame));
    vmj.busy = false;
}

static void on_hook(lua_State *L, lua_Debug *event) {
    vmj_threads_follow();
    if (vmj.features & VMS_RECORD_CALLS) {
        vmj_heap_settle();
        if (VMS_UNLIKELY(vmj_turns_last() != L))
            vmj_turns_catch_up(L);
        vmj_track(&tracker, L, event);
        if (vms_calibration_due(vmj.thread))
            vms_calibrate(vmj.thread);
    }
    if ((vmj.features & VMS_RECORD_TYPES) && event->event == LUA_HOOKCALL)
        observe_arguments(L, event);
}

void vmj_calls_stand_in(const vmj_coroutine *resumer) { vmj_tracker_stand_in(&tracker, resumer); }

static void catch_up(lua_State *L) {
    vmj_turns_catch_up(L);
    vmj_tracker_catch_up(&tracker, L);
}

static void expect_own_hook(bool expected) { hook_epoch += hook_epoch % 2 != expected; }

static void report_conflict(const char *text) {
    vms_note(vmj.recording, vmj.features & VMS_RECORD_CALLS ? VMS_RECORD_CALLS : VMS_RECORD_TYPES,
             text);
}

void vmj_calls_check_hook(void) {
    unsigned epoch = hook_epoch;
    lua_Hook hook = __atomic_load_n(&vmj_execution_of(vmj.global)->hook, __ATOMIC_SEQ_CST);
    if (epoch % 2 && hook != on_hook && !vmj_is_safepoint_hook(hook) &&
        atomic_compare_exchange_strong(&hook_epoch, &epoch, epoch + 1))
        report_conflict("C code replaced the hook with lua_sethook. Later calls are missing, and "
                        "their time is shown in the function that was running then.");
}

static void install_hook(lua_State *L) {
    tracker.stepping = false;
    lua_sethook(L, on_hook, vmj.features & VMS_RECORD_CALLS ? VMJ_TRACKED_EVENTS : LUA_MASKCALL, 0);
    expect_own_hook(true);
}

/* A state has one hook, and the program's comes first. */
static bool claim_hook(lua_State *L) {
    if (vmj.features & VMS_RECORD_CALLS) {
        vmj_turns_clear();
        vmj_tracker_clear(&tracker);
    }
    if (!lua_gethook(L)) {
        install_hook(L);
        return true;
    }
    report_conflict(
        "The program set a hook of its own, as debuggers and coverage tools do. Calls made "
        "while it was set are missing. A recording of samples works beside such a hook.");
    return false;
}

static int sethook(lua_State *L) {
    if (!vmj_is_recorded(L))
        return original_sethook(L);
    vmj_threads_follow();
    expect_own_hook(false);
    int results = original_sethook(L);
    if (active && claim_hook(L) && (vmj.features & VMS_RECORD_CALLS))
        catch_up(L);
    return results;
}

static int gethook(lua_State *L) {
    if (vmj_is_recorded(L))
        vmj_threads_follow();
    if (lua_gethook(L) != on_hook)
        return original_gethook(L);
    int mask = lua_gethookmask(L), count = lua_gethookcount(L);
    expect_own_hook(false);
    lua_sethook(L, NULL, 0, 0);
    int results = original_gethook(L);
    lua_sethook(L, on_hook, mask, count);
    expect_own_hook(true);
    return results;
}

/* In a finaliser, luaJIT_setmode raises an error. */
static void set_compiler(lua_State *L, int mode) {
    if (!(vmj.global->hook_flags & VMJ_HOOK_FINALISING))
        luaJIT_setmode(L, 0, LUAJIT_MODE_ENGINE | mode);
}

void vmj_calls_flush_traces(lua_State *L) { set_compiler(L, LUAJIT_MODE_FLUSH); }

void vmj_calls_start(lua_State *L, bool injected) {
    bool calls = vmj.features & VMS_RECORD_CALLS;
    jit_was_on = vmj.global->dispatch_flags & VMJ_DISPATCH_JIT_ON;
    set_compiler(L, LUAJIT_MODE_OFF);
    set_compiler(L, LUAJIT_MODE_FLUSH);
    vms_note(vmj.recording, calls ? VMS_RECORD_CALLS : VMS_RECORD_TYPES,
             "The JIT was turned off, because compiled code reports no calls. Times are those of "
             "the interpreter. Finalisers run without hooks, so their calls are not seen.");
    if (vmj.features & VMS_RECORD_TYPES)
        vml_arguments_open(&arguments, L,
                           (uint32_t)vms_setting_of(vmj.recording, VMS_SETTING_TYPE_LIMIT));
    tracker = (vmj_tracker){.thread = vmj.thread,
                            .namer = &vmj.namer,
                            .hook = on_hook,
                            .tracing = vmj.features & VMS_RECORD_TRACE};
    vml_wrap(&original_sethook, L, "debug", "sethook", sethook);
    vml_wrap(&original_gethook, L, "debug", "gethook", gethook);
    active = true;
    if (claim_hook(L) && calls && !injected)
        catch_up(L);
}

void vmj_calls_stop(lua_State *L) {
    active = false;
    expect_own_hook(false);
    if (lua_gethook(L) == on_hook)
        lua_sethook(L, NULL, 0, 0);
    if (vmj.features & VMS_RECORD_CALLS)
        vmj_tracker_clear(&tracker);
    if (vmj.features & VMS_RECORD_TYPES)
        vml_arguments_close(&arguments, L);
    if (jit_was_on)
        set_compiler(L, LUAJIT_MODE_ON);
}
