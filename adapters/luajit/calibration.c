#include "calibration.h"

#include "adapter.h"
#include "tracker.h"

#include <lauxlib.h>

enum { LOOP = 1, SCRIPT_CALLEE, NATIVE_CALLEE };

static lua_State *state;
static vmj_tracker tracker;

static int do_nothing(lua_State *L) {
    (void)L;
    return 0;
}

static void on_hook(lua_State *L, lua_Debug *event) { vmj_track(&tracker, L, event); }

/* With no library opened, the state's compiler stays off. */
static bool open_state(void) {
    static const char program[] =
        "return function(callee, count) for _ = 1, count do callee() end end,\n"
        "function() end";
    state = luaL_newstate();
    if (!state || luaL_loadbuffer(state, program, sizeof program - 1, "=(calibration)") != 0 ||
        lua_pcall(state, 0, 2, 0) != 0) {
        vmj_calibration_close();
        return false;
    }
    lua_pushcfunction(state, do_nothing);
    return true;
}

bool vmj_calibration_loop(void *context, vms_thread *probe, vms_cost cost, uint32_t count) {
    (void)context;
    if (cost == VMS_COST_ALLOCATION || (!state && !open_state()))
        return false;
    tracker.thread = probe;
    tracker.namer = &vmj.namer;
    tracker.hook = on_hook;
    tracker.tracing = vmj.features & VMS_RECORD_TRACE;
    lua_sethook(state, on_hook, probe ? VMJ_TRACKED_EVENTS : 0, 0);
    lua_pushvalue(state, LOOP);
    lua_pushvalue(state, cost == VMS_COST_SCRIPT_CALL ? SCRIPT_CALLEE : NATIVE_CALLEE);
    lua_pushinteger(state, count);
    bool ran = lua_pcall(state, 2, 0, 0) == 0;
    lua_settop(state, NATIVE_CALLEE);
    vmj_tracker_clear(&tracker);
    return ran;
}

void vmj_calibration_close(void) {
    if (state)
        lua_close(state);
    state = NULL;
}
