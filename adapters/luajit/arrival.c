#include "arrival.h"

#include "state.h"

atomic_bool vmj_attach_is_on;

static _Atomic(void (*)(lua_State *L)) listener;

void vmj_arrival_listen(void (*on_arrival)(lua_State *L)) { listener = on_arrival; }

bool vmj_can_arrive(lua_State *L) {
    vmj_global *global = vmj_coroutine_of(L)->global;
    const vmj_state *state = vmj_state_at(global);
    return !(global->hook_flags & (VMJ_HOOK_RUNNING | VMJ_HOOK_FINALISING)) &&
           !(global->dispatch_flags & VMJ_DISPATCH_RECORDING) &&
           !vmj_execution_of(global)->trace_base && !(state && state->busy) && lua_status(L) == 0;
}

void vmj_arrive(lua_State *L) { listener(L); }
