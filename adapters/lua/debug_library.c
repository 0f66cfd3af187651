#include "debug_library.h"

#include "binding.h"
#include "hooks.h"

static _Atomic(lua_CFunction) original_sethook, original_gethook;

static lua_State *target_of(lua_State *L) { return lua_isthread(L, 1) ? lua_tothread(L, 1) : L; }

static int sethook_beside_adapter(lua_State *L) {
    lua_State *target = target_of(L);
    int results = original_sethook(L);
    vml_state *state = vml_state_of(L);
    if (state && target != VML_LOAD(state->parked)) {
        vml_hooks_take(state, target);
        VML_STORE(state->hook_lost, false);
    }
    return results;
}

static int gethook_without_adapter(lua_State *L) {
    vml_state *state = vml_state_of(L);
    lua_State *target = target_of(L);
    if (!state || (!vml_hook_is_exclusive(lua_gethook(target)) &&
                   lua_gethook(target) != vml_own_hooks.shared))
        return original_gethook(L);
    pthread_mutex_lock(&state->coroutine_lock);
    VML_STORE(state->hook_lent, true);
    pthread_mutex_unlock(&state->coroutine_lock);
    vml_hooks_release(state, target);
    int results = original_gethook(L);
    /* A finaliser may have stopped the recording. */
    if (!(state = vml_state_of(L)))
        return results;
    if (target != VML_LOAD(state->parked))
        vml_hooks_take(state, target);
    VML_STORE(state->hook_lent, false);
    return results;
}

void vml_debug_library_open(lua_State *L) {
    vml_wrap(&original_sethook, L, "debug", "sethook", sethook_beside_adapter);
    vml_wrap(&original_gethook, L, "debug", "gethook", gethook_without_adapter);
}
