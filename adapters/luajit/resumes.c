#include "resumes.h"

#include "allocator.h"
#include "builtins.h"
#include "exits.h"
#include "nginx.h"
#include "state.h"
#include "turns.h"

/* LuaJIT leaves the last coroutine that C has resumed as the running one. */
static lua_State *find_resumer(vmj_state *state) {
    vmj_allocator_follow_turns(state);
    const vmj_coroutine *running = vmj_execution_of(state->global)->running;
    return (lua_State *)(running->c_frame ? running : state->global->main);
}

static __attribute__((noinline)) lua_State *begin_turn(vmj_state *state, lua_State *L) {
    lua_State *resumer = find_resumer(state);
    vmj_builtins_watch(state, resumer);
    state->busy++;
    if (state->features & VMS_RECORD_JIT)
        vmj_exits_report_held_if_due(
            state); /* A server may have no later event, and end by a signal. */
    if (!vmj_nginx_begin_turn(state, L)) {
        vmj_turns_catch_up(state, resumer);
        vmj_turns_make_task(state, L);
        vmj_turn_begin(state, L, VMJ_TURN_WATCHED);
    }
    state->busy--;
    return resumer;
}

static __attribute__((noinline)) void end_turn(vmj_state *state, lua_State *L, lua_State *resumer) {
    state->busy++;
    vmj_execution_of(state->global)->running = vmj_coroutine_of(resumer);
    vmj_turns_return_from(state, L, resumer);
    if (vmj_turns_last(state) == L && !vmj_nginx_end_turn(state, L)) {
        if (lua_status(L) == LUA_YIELD && vml_yield_awaits(L, lua_gettop(L)))
            vmj_turn_await(state);
        else
            vmj_turn_end(state);
    }
    state->busy--;
}

static bool is_for_coroutine(const vmj_state *state, lua_State *L) {
    return vmj_coroutine_of(L) != state->global->main;
}

lua_State *vmj_resumes_begin(vmj_state *state, lua_State *L) {
    return is_for_coroutine(state, L) && vml_is_resumable(L) ? begin_turn(state, L) : NULL;
}

/* The coroutine may have stopped the recording, or started one. */
void vmj_resumes_end(lua_State *L, lua_State *resumer) {
    vmj_state *state = vmj_turns_cover(L);
    if (state && is_for_coroutine(state, L) && (resumer || vmj_turns_last(state) == L))
        end_turn(state, L, resumer ? resumer : (lua_State *)state->global->main);
}

void vmj_resumes_announce(vmj_state *state, lua_State *L) {
    lua_State *last = vmj_turns_last(state);
    if (last != L && is_for_coroutine(state, last) && !vmj_coroutine_of(last)->c_frame)
        end_turn(state, last, vmj_coroutine_of(L)->c_frame ? L : (lua_State *)state->global->main);
    if (is_for_coroutine(state, L) && vml_is_resumable(L) && vmj_turns_last(state) != L)
        begin_turn(state, L);
}
