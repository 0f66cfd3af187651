#include "safepoint.h"

#include "adapter.h"

static struct {
    vmj_safepoint_callback *callback;
    lua_Hook hook;
    int mask, count, countdown;
    bool stepping; /* The count hook is borrowed too. */
} lent;

static void on_hook(lua_State *L, lua_Debug *event);

static lua_State *main_state(void) { return (lua_State *)vmj.global->main; }

static bool is_requested(void) { return vmj_execution_of(vmj.global)->hook == on_hook; }

bool vmj_is_safepoint_hook(lua_Hook hook) { return hook == on_hook; }

void vmj_safepoint_cancel(void) {
    if (!is_requested())
        return;
    vmj_execution *execution = vmj_execution_of(vmj.global);
    execution->hook = lent.hook;
    if (lent.stepping) {
        lua_sethook(main_state(), lent.hook, lent.mask, lent.count);
        execution->hook_countdown = lent.countdown;
    }
}

static void on_hook(lua_State *L, lua_Debug *event) {
    vmj.busy++;
    vmj_safepoint_cancel();
    lent.callback();
    vmj.busy--;
    if (lent.stepping && event->event == LUA_HOOKCOUNT) {
        int32_t *countdown = &vmj_execution_of(vmj.global)->hook_countdown;
        if (!(lent.mask & LUA_MASKCOUNT) || --*countdown > 0)
            return;
        *countdown = lent.count;
    }
    if (lent.hook)
        lent.hook(L, event);
}

void vmj_safepoint_request(vmj_safepoint_callback *callback) {
    vmj_safepoint_cancel();
    lua_State *L = main_state();
    lent.callback = callback;
    lent.hook = lua_gethook(L);
    lent.mask = lua_gethookmask(L);
    lent.count = lua_gethookcount(L);
    lent.countdown = vmj_execution_of(vmj.global)->hook_countdown;
    /* A hook that hears of returns will be called soon, and a change of mask can make it miss one.
     */
    lent.stepping = !(lent.mask & LUA_MASKRET);
    if (lent.stepping)
        lua_sethook(L, on_hook, lent.mask | LUA_MASKCOUNT, 1);
    else
        vmj_execution_of(vmj.global)->hook = on_hook;
}
