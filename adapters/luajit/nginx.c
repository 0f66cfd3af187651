#include "nginx.h"

#include "hosts.h"
#include "requests.h"
#include "turns.h"

#include <lauxlib.h>
#include <pthread.h>

/* The subkeys of `links`. */
enum { RESUMER, RESUMED };

static const char wait_key; /* In the registry, for the function that has been changed. */
static __typeof__(luaL_unref) *original_unref;
static void (*original_reset)(lua_State *L, lua_State *coroutine);

static lua_State *linked(vmj_state *state, const void *coroutine, int direction) {
    return (lua_State *)(uintptr_t)vms_map_get(&state->nginx.links, (uintptr_t)coroutine,
                                               direction);
}

static lua_State *unlink_from(vmj_state *state, const void *coroutine, int direction) {
    lua_State *other = linked(state, coroutine, direction);
    if (other) {
        vms_map_remove(&state->nginx.links, (uintptr_t)coroutine, direction);
        vms_map_remove(&state->nginx.links, (uintptr_t)other, !direction);
    }
    return other;
}

static void link_to_resumer(vmj_state *state, lua_State *L, lua_State *resumer) {
    if (vms_map_put(&state->nginx.links, (uintptr_t)L, RESUMER, (uintptr_t)resumer) &&
        !vms_map_put(&state->nginx.links, (uintptr_t)resumer, RESUMED, (uintptr_t)L))
        vms_map_remove(&state->nginx.links, (uintptr_t)L, RESUMER);
}

void vmj_nginx_forget(vmj_state *state, const void *coroutine) {
    unlink_from(state, coroutine, RESUMER);
    unlink_from(state, coroutine, RESUMED);
}

static vmj_turn_kind *last_kind(vmj_state *state) {
    return &state->turns.kinds[state->turns.chain.length - 1];
}

static bool last_is_resumer(vmj_state *state) {
    return *last_kind(state) == VMJ_TURN_YIELDED_TO_RESUME;
}

static void wake(vmj_state *state, lua_State *L) {
    lua_State *outermost = L;
    while (linked(state, outermost, RESUMER))
        outermost = linked(state, outermost, RESUMER);
    for (; outermost != L; outermost = unlink_from(state, outermost, RESUMED))
        vmj_turn_begin(state, outermost, VMJ_TURN_YIELDED_TO_RESUME);
    vmj_turn_begin(state, L, VMJ_TURN_WATCHED);
}

bool vmj_nginx_begin_turn(vmj_state *state, lua_State *L) {
    if (!state->nginx.is_active)
        return false;
    /* The recording began inside a call of lua_resume that was not redirected. */
    while (state->turns.chain.length > 1 && *last_kind(state) == VMJ_TURN_FOUND &&
           !vmj_coroutine_of(vmj_turns_last(state))->c_frame)
        vmj_turn_end(state);
    bool is_resumed = state->nginx.expects_resumed && last_is_resumer(state);
    state->nginx.expects_resumed = false;
    state->nginx.awaited_count = 0;
    if (is_resumed) {
        vmj_turns_make_task(state, L);
        vmj_turn_begin(state, L, VMJ_TURN_WATCHED);
        return true;
    }
    while (last_is_resumer(state) && vmj_turns_last(state) != L)
        vmj_turn_finish(state);
    if (vmj_turns_last(state) == L) {
        *last_kind(state) = VMJ_TURN_WATCHED;
        return true;
    }
    if (vml_task_is_missing(&state->tasks, L))
        vmj_requests_make_task(state, L);
    wake(state, L);
    return true;
}

/* Its resumers are suspended with it, and their waits have its own on top. */
static void suspend_with_resumers(vmj_state *state, lua_State *L, bool awaits) {
    lua_State *outermost = L;
    for (;;) {
        if (awaits)
            vmj_turn_await(state);
        else
            vmj_turn_park(state);
        if (!last_is_resumer(state))
            break;
        link_to_resumer(state, outermost, vmj_turns_last(state));
        outermost = vmj_turns_last(state);
    }
    for (; awaits && linked(state, outermost, RESUMED);
         outermost = linked(state, outermost, RESUMED))
        vml_task_join(&state->tasks, outermost, linked(state, outermost, RESUMED));
}

static const vmj_function *yielding_function(lua_State *L) {
    const vmj_function *function = vmj_function_in(vmj_coroutine_of(L)->base[-2]);
    return function && function->builtin == VMJ_C_FUNCTION ? function : NULL;
}

/* What coroutine.wrap has returned. */
static bool is_wrapped(const vmj_function *function) {
    return function && function->upvalue_count == 1 &&
           vmj_holds(function->upvalues[0], VMJ_COROUTINE);
}

static void name_wrapped(vmj_state *state, const vmj_function *function) {
    vmj_frame frame = vmj_frame_of(function);
    if (!state->nginx.is_named)
        vms_fn_describe(vmj_name(&state->namer, &frame), "coroutine.wrap function", NULL, 0);
    state->nginx.is_named = true;
}

/* An error passes through such a function, and its caller is not resumed. */
static void finish(vmj_state *state, bool has_failed) {
    do
        vmj_turn_finish(state);
    while (has_failed && last_is_resumer(state) &&
           is_wrapped(yielding_function(vmj_turns_last(state))));
}

bool vmj_nginx_end_turn(vmj_state *state, lua_State *L) {
    if (!state->nginx.is_active)
        return false;
    const vmj_function *function = lua_status(L) == LUA_YIELD ? yielding_function(L) : NULL;
    lua_CFunction address = function ? function->address : NULL;
    if (lua_status(L) != LUA_YIELD) {
        finish(state, lua_status(L) != 0);
    } else if (address == state->nginx.resume || is_wrapped(function)) {
        *last_kind(state) = VMJ_TURN_YIELDED_TO_RESUME;
        state->nginx.expects_resumed = true;
        if (address != state->nginx.resume)
            name_wrapped(state, function);
    } else if (address == state->nginx.yield) {
        vmj_turn_park(state);
    } else if (address == state->nginx.spawn && lua_isthread(L, -1)) {
        *last_kind(state) = VMJ_TURN_YIELDED_TO_RESUME;
        vmj_turns_make_task(state, lua_tothread(L, -1));
        suspend_with_resumers(state, L, false);
    } else {
        suspend_with_resumers(state, L, true);
        for (int i = 0; i < state->nginx.awaited_count; i++)
            vml_task_join(&state->tasks, L, state->nginx.awaited[i]);
    }
    return true;
}

static int wait_for_threads(lua_State *L) {
    vmj_state *state = vmj_state_of(L);
    int count = 0;
    for (; count < lua_gettop(L) && count < VMJ_MOST_AWAITED; count++)
        state->nginx.awaited[count] = lua_tothread(L, count + 1);
    int results = state->nginx.wait(L);
    state->nginx.awaited_count = lua_status(L) == LUA_YIELD ? count : 0;
    return results;
}

/* After ngx.exit, a redirect, a kill or a client's leaving, nginx lets go of a suspended coroutine.
 */
static void let_go(vmj_state *state, lua_State *L) {
    if (!L || lua_status(L) != LUA_YIELD)
        return;
    state->busy++;
    while (vmj_turns_include(state, L))
        vmj_turn_finish(state);
    for (; L; L = unlink_from(state, L, RESUMED))
        vml_task_abandon(&state->tasks, L);
    state->busy--;
}

static void unref(lua_State *L, int table, int reference) {
    vmj_state *state = vmj_state_of(L);
    if (state && state->nginx.is_active && reference > 0) {
        lua_rawgeti(L, table, reference);
        let_go(state, lua_tothread(L, -1));
        lua_pop(L, 1);
    }
    original_unref(L, table, reference);
}

static void reset(lua_State *L, lua_State *coroutine) {
    vmj_state *state = vmj_state_of(L);
    if (state && state->nginx.is_active)
        let_go(state, coroutine);
    original_reset(L, coroutine);
}

static void redirect(void) {
    VML_REDIRECT(luaL_unref, unref, original_unref);
    vms_redirect("lua_resetthread", (void (*)(void))reset, &original_reset);
}

/* A C function in the table on top, or NULL. */
static vmj_function *function_named(lua_State *L, const char *name) {
    vml_raw_field(L, -1, name);
    vmj_function *function = lua_tocfunction(L, -1) ? (vmj_function *)lua_topointer(L, -1) : NULL;
    lua_pop(L, 1);
    return function;
}

static lua_CFunction address_of(lua_State *L, const char *name) {
    const vmj_function *function = function_named(L, name);
    return function ? function->address : NULL;
}

bool vmj_nginx_owns(lua_State *L) {
    vml_push_module(L, "coroutine");
    bool has_scheduler = address_of(L, "__resume") && address_of(L, "__yield");
    bool has_module = vml_push_module(L, "ngx") == LUA_TTABLE;
    lua_pop(L, 2);
    return has_scheduler && has_module;
}

void vmj_nginx_start(vmj_state *state, lua_State *L) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (state->nginx.is_active || !vmj_nginx_owns(L))
        return;
    state->nginx.is_active = true;
    vml_push_module(L, "coroutine");
    state->nginx.resume = address_of(L, "__resume");
    state->nginx.yield = address_of(L, "__yield");
    vml_push_module(L, "ngx");
    vml_raw_field(L, -1, "thread");
    state->nginx.spawn = address_of(L, "spawn");
    vmj_function *wait = function_named(L, "wait");
    if (wait && wait->address != wait_for_threads) {
        state->nginx.wait = wait->address;
        wait->address = wait_for_threads;
        vml_raw_field(L, -1, "wait");
        vml_registry_set(L, &wait_key);
    }
    lua_pop(L, 3);
    pthread_once(&once, redirect);
    vmj_requests_start(state);
}

void vmj_nginx_stop(vmj_state *state, lua_State *L) {
    if (!state->nginx.is_active)
        return;
    if (state->nginx.wait) {
        vml_registry_get(L, &wait_key);
        ((vmj_function *)lua_topointer(L, -1))->address = state->nginx.wait;
        lua_pop(L, 1);
    }
    vmj_requests_stop(state);
    state->nginx.is_active = false;
    vms_map_clear(&state->nginx.links);
}
