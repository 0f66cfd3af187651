#include "calibration.h"

#include "tracker.h"

#include <lauxlib.h>

enum { LOOP = 1, SCRIPT_CALLEE, NATIVE_CALLEE };

static _Thread_local vmj_state *calibrating;

static int do_nothing(lua_State *L) {
    (void)L;
    return 0;
}

static void on_hook(lua_State *L, lua_Debug *event) {
    vmj_track(&calibrating->calibration.tracker, L, event);
}

/* With no library opened, the state's compiler stays off. */
static lua_State *open_scratch(void) {
    static const char program[] =
        "return function(callee, count) for _ = 1, count do callee() end end,\n"
        "function() end";
    lua_State *L = luaL_newstate();
    if (!L)
        return NULL;
    if (luaL_loadbuffer(L, program, sizeof program - 1, "=(calibration)") != 0 ||
        lua_pcall(L, 0, 2, 0) != 0) {
        lua_close(L);
        return NULL;
    }
    lua_pushcfunction(L, do_nothing);
    return L;
}

bool vmj_calibration_loop(void *context, vms_thread *trial, vms_cost cost, uint32_t count) {
    (void)context;
    if (cost == VMS_COST_ALLOCATION || !calibrating)
        return false;
    vmj_calibration *own = &calibrating->calibration;
    lua_State *L = own->scratch = own->scratch ? own->scratch : open_scratch();
    if (!L)
        return false;
    own->tracker = (vmj_tracker){.thread = trial,
                                 .state = calibrating,
                                 .hook = on_hook,
                                 .tracing = calibrating->features & VMS_RECORD_TRACE};
    lua_sethook(L, on_hook, trial ? VMJ_TRACKED_EVENTS : 0, 0);
    lua_pushvalue(L, LOOP);
    lua_pushvalue(L, cost == VMS_COST_SCRIPT_CALL ? SCRIPT_CALLEE : NATIVE_CALLEE);
    lua_pushinteger(L, count);
    bool ran = lua_pcall(L, 2, 0, 0) == 0;
    lua_settop(L, NATIVE_CALLEE);
    vmj_tracker_clear(&own->tracker);
    return ran;
}

void vmj_calibrate(vmj_state *state) {
    calibrating = state;
    vms_calibrate(state->thread);
    calibrating = NULL;
}

bool vmj_is_calibrating(void) { return calibrating; }

void vmj_calibration_close(vmj_state *state) {
    if (state->calibration.scratch)
        lua_close(state->calibration.scratch);
}
