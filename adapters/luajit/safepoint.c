#include "safepoint.h"

static void on_hook(lua_State *L, lua_Debug *event);

static lua_State *main_state(vmj_state *state) { return (lua_State *)state->global->main; }

static bool is_requested(vmj_state *state) {
    return vmj_execution_of(state->global)->hook == on_hook;
}

bool vmj_is_safepoint_hook(lua_Hook hook) { return hook == on_hook; }

void vmj_safepoint_cancel(vmj_state *state) {
    if (!is_requested(state))
        return;
    vmj_execution *execution = vmj_execution_of(state->global);
    execution->hook = state->lent.hook;
    if (state->lent.stepping) {
        lua_sethook(main_state(state), state->lent.hook, state->lent.mask, state->lent.count);
        execution->hook_countdown = state->lent.countdown;
    }
}

static void on_hook(lua_State *L, lua_Debug *event) {
    vmj_state *state = vmj_state_of(L);
    if (!state)
        return;
    state->busy++;
    vmj_safepoint_cancel(state);
    state->lent.callback(state);
    state->busy--;
    if (state->lent.stepping && event->event == LUA_HOOKCOUNT) {
        int32_t *countdown = &vmj_execution_of(state->global)->hook_countdown;
        if (!(state->lent.mask & LUA_MASKCOUNT) || --*countdown > 0)
            return;
        *countdown = state->lent.count;
    }
    if (state->lent.hook)
        state->lent.hook(L, event);
}

void vmj_safepoint_request(vmj_state *state, vmj_safepoint_callback *callback) {
    vmj_safepoint_cancel(state);
    lua_State *L = main_state(state);
    state->lent.callback = callback;
    state->lent.hook = lua_gethook(L);
    state->lent.mask = lua_gethookmask(L);
    state->lent.count = lua_gethookcount(L);
    state->lent.countdown = vmj_execution_of(state->global)->hook_countdown;
    /* A hook that hears of returns will be called soon, and a change of mask can make it miss one.
     */
    state->lent.stepping = !(state->lent.mask & LUA_MASKRET);
    if (state->lent.stepping)
        lua_sethook(L, on_hook, state->lent.mask | LUA_MASKCOUNT, 1);
    else
        vmj_execution_of(state->global)->hook = on_hook;
}
