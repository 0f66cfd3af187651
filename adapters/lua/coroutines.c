#include "coroutines.h"

#include "binding.h"
#include "frames.h"
#include "hooks.h"
#include "places.h"
#include "regions.h"

static _Atomic(lua_CFunction) original_create, original_resume, original_wrap, original_wrapped;
static atomic_bool is_any_followed;

/* While this is false, the wrappers only pass their calls on, and a generator costs what it does
 * unprofiled. */
static inline bool switches_may_matter(void) {
    return VML_LOAD(is_any_followed) || VML_LOAD(vml_regions_are_offered);
}

void vml_coroutines_follow(vml_state *state) {
    state->follows_switches = true;
    VML_STORE(is_any_followed, true);
}

/* Running, or waiting for a coroutine that it resumed. */
static bool is_active(lua_State *L) {
    lua_Debug frame;
    return lua_status(L) == 0 && lua_getstack(L, 0, &frame);
}

static void end_turn(vml_state *state, lua_State *L, bool may_continue) {
    vml_tasks *tasks = &state->tasks;
    bool has_yielded = may_continue && lua_status(L) == LUA_YIELD;
    if (has_yielded && L == state->awaiter) {
        size_t depth = vml_frames_capture_suspended(state, L, VML_AWAIT_FRAMES);
        vml_task_await(tasks, L, vml_frames_entry(state, L), state->locations, depth);
    } else if (has_yielded) {
        vml_task_park(tasks, L);
    } else if (may_continue && is_active(L)) {
        vml_task_step_aside(tasks, L);
    } else {
        if (may_continue && state->traces && lua_status(L) != 0)
            vms_trace_failure(state->thread, 0);
        vml_task_finish(tasks, L);
    }
    state->awaiter = NULL;
}

static void pop(vml_state *state, bool may_continue) {
    lua_State *L = state->chain[--state->chain_length];
    atomic_store_explicit(&state->running, state->chain[state->chain_length - 1],
                          memory_order_release);
    VML_STORE(state->announced_count, state->chain_length);
    if (state->marks.steady_links > state->chain_length)
        state->marks.steady_links = state->chain_length;
    end_turn(state, L, may_continue);
}

/* The length of the chain up to and including `L`, or 0. */
static size_t place_in_chain(const vml_state *state, const lua_State *L) {
    size_t place = state->chain_length;
    while (place && state->chain[place - 1] != L)
        place--;
    return place;
}

void vml_coroutines_switch(vml_state *state, lua_State *L) {
    size_t place = place_in_chain(state, L);
    while (place && state->chain_length > place)
        pop(state, true);
    if (place)
        return;
    /* A scheduler in C can go from one coroutine to the next with no event in between. */
    while (state->chain_length == VML_MAX_RESUMERS ||
           (state->chain_length > 1 && !is_active(state->chain[state->chain_length - 1])))
        pop(state, true);
    if (state->chain_length == 1 && state->global)
        state->resumed_from = vm_innermost(state->main);
    VML_STORE(state->announced[state->chain_length], state->calls ? L : NULL);
    state->chain[state->chain_length++] = L;
    atomic_store_explicit(&state->announced_count, state->chain_length, memory_order_release);
    atomic_store_explicit(&state->running, L, memory_order_release);
    vml_task_enter(&state->tasks, L);
}

static void make_task(vml_state *state, lua_State *L) {
    if (!vml_task_is_missing(&state->tasks, L))
        return;
    if (state->global)
        vml_places_locate(state, 0, NULL);
    vml_task_new(&state->tasks, L, vml_frames_entry(state, L));
}

void vml_coroutines_host_resumes(vml_state *state, lua_State *L) {
    vml_coroutines_follow(state);
    VML_STORE(state->fast, NULL);
    make_task(state, L);
    vml_coroutines_switch(state, L);
    VML_STORE(state->announced[state->chain_length - 1], L);
}

void vml_coroutines_host_returns(vml_state *state, lua_State *L, int values) {
    VML_STORE(state->fast, NULL);
    vml_coroutines_switch(state, L);
    state->awaiter = vml_yield_awaits(L, values) ? L : NULL;
    if (L != state->main)
        pop(state, true);
}

void vml_coroutines_announce(vml_state *state, lua_State *L) {
    lua_State *last = VML_LOAD(state->running);
    if (last != L && last != state->main && !is_active(last))
        vml_coroutines_host_returns(state, last, lua_gettop(last));
    VML_STORE(state->fast, NULL);
    if (L == state->main)
        vml_coroutines_switch(state, L);
    else
        vml_coroutines_host_resumes(state, L);
}

void vml_coroutines_forget(vml_state *state, lua_State *L) {
    size_t place = place_in_chain(state, L);
    pthread_mutex_lock(&state->coroutine_lock);
    while (place > 1 && state->chain_length >= place)
        pop(state, false);
    pthread_mutex_unlock(&state->coroutine_lock);
    if (VML_LOAD(state->parked) == L)
        vml_hooks_end_parking(state);
    if (VML_LOAD(state->fast) == L)
        VML_STORE(state->fast, NULL);
    vml_task_forget(&state->tasks, L);
    vml_hooks_forget(state, L);
}

/* The coroutine whose event loop has called back on the main thread `L`, or NULL. */
static lua_State *loop_around(const vml_state *state, lua_State *L) {
    lua_State *last = VML_LOAD(state->running);
    return L == state->main && last != L && is_active(last) ? last : NULL;
}

/* `values` are what the coroutine has yielded, if it has. It may have stopped the recording, or
 * started one. Gives the state if the switch has been made. */
static vml_state *after_turn(lua_State *L, lua_State *coroutine, int values) {
    vml_state *state = coroutine && lua_checkstack(L, 1) ? vml_state_of(L) : NULL;
    if (!state || !state->follows_switches)
        return NULL;
    if (state->tasks.has_loop && lua_status(coroutine) == LUA_YIELD && values >= 0 &&
        vml_yield_awaits(L, values)) {
        vml_coroutines_switch(state, coroutine); /* Its own loop may have set it aside. */
        state->awaiter = coroutine;
    }
    if (state->calls)
        return NULL;
    vml_coroutines_switch(state, L);
    return state;
}

/* Calls the function of Lua's library that gives a turn to the coroutine in the first argument.
 * With calls, it is the hook that finds the switches. */
static int give_turn(lua_State *L, lua_CFunction original) {
    vml_state *state = vml_state_of(L);
    lua_State *coroutine = lua_tothread(L, 1), *loop = NULL;
    uintptr_t loop_resumed_from = 0;
    if (coroutine && state && state->follows_switches && vml_is_resumable(coroutine)) {
        if (state->hook_mask && !lua_gethook(coroutine) && coroutine != VML_LOAD(state->parked))
            vml_hooks_take(state, coroutine);
        if (!state->calls) {
            loop = loop_around(state, L);
            loop_resumed_from = state->resumed_from;
            vml_coroutines_switch(state, L);
        }
        if (vml_tasks_are_wanted(&state->tasks))
            make_task(state, coroutine);
        if (!state->calls)
            vml_coroutines_switch(state, coroutine);
    }
    int results = original(L);
    state = after_turn(L, coroutine, lua_toboolean(L, -results) ? results - 1 : -1);
    if (state && loop && is_active(loop)) {
        vml_coroutines_switch(state, loop);
        state->resumed_from = loop_resumed_from;
    }
    return results;
}

static int resume(lua_State *L) {
    if (switches_may_matter())
        return give_turn(L, original_resume);
    int results = original_resume(L);
    if (VMS_UNLIKELY(switches_may_matter()))
        after_turn(L, lua_tothread(L, 1), lua_toboolean(L, -results) ? results - 1 : -1);
    return results;
}

#if LUA_VERSION_NUM >= 504
static _Atomic(lua_CFunction) original_close;

/* Closing ends a wait, and runs the coroutine's pending `__close` methods in it. */
static int close_coroutine(lua_State *L) {
    lua_State *coroutine = lua_tothread(L, 1);
    if (!coroutine || lua_status(coroutine) != LUA_YIELD)
        return original_close(L);
    int results = give_turn(L, original_close);
    vml_state *state = lua_checkstack(L, 1) ? vml_state_of(L) : NULL;
    if (state && !place_in_chain(state, coroutine))
        vml_task_abandon(&state->tasks, coroutine);
    return results;
}
#endif

/* For the coroutine on top. */
static void note_creation(lua_State *L) {
    vml_state *state = switches_may_matter() ? vml_state_of(L) : NULL;
    if (!state || !vml_tasks_are_wanted(&state->tasks))
        return;
    if (!state->calls && !loop_around(state, L))
        vml_coroutines_switch(state, L);
    make_task(state, lua_tothread(L, -1));
}

static int create(lua_State *L) {
    original_create(L);
    note_creation(L);
    return 1;
}

/* Gives the error that a wrapped coroutine ends with, as this version's coroutine.wrap does. */
static int raise_from(lua_State *L, lua_State *coroutine) {
    int status = lua_status(coroutine);
#if LUA_VERSION_NUM >= 504
    if (status != LUA_OK && status != LUA_YIELD) {
#if LUA_VERSION_RELEASE_NUM >= 50406
        status = lua_closethread(coroutine, L);
#else
        status = lua_resetthread(coroutine);
#endif
        lua_xmove(coroutine, L, 1);
    }
#endif
    bool is_text = LUA_VERSION_NUM <= 502 ? lua_isstring(L, -1) : lua_type(L, -1) == LUA_TSTRING;
    if (is_text && (LUA_VERSION_NUM <= 503 || status != LUA_ERRMEM)) {
        luaL_where(L, 1);
        lua_insert(L, -2);
        lua_concat(L, 2);
    }
    return lua_error(L);
}

/* Stands in for the function that coroutine.wrap returns. When the coroutine fails, Lua's own would
 * jump over the code that notes the switch back. */
static int resume_wrapped(lua_State *L) {
    if (!switches_may_matter()) {
        int values = original_wrapped(L);
        if (VMS_UNLIKELY(switches_may_matter()))
            after_turn(L, lua_tothread(L, lua_upvalueindex(1)), values);
        return values;
    }
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_insert(L, 1);
    int results = resume(L);
    if (lua_toboolean(L, -results))
        return results - 1;
    return raise_from(L, lua_tothread(L, lua_upvalueindex(1)));
}

static int wrap(lua_State *L) {
    if (original_wrapped) {
        original_create(L);
    } else {
        original_wrap(L);
        original_wrapped = lua_tocfunction(L, -1);
        lua_getupvalue(L, -1, 1);
    }
    note_creation(L);
    lua_pushcclosure(L, resume_wrapped, 1);
    return 1;
}

void vml_coroutines_open(lua_State *L) {
    if (vml_wrap(&original_resume, L, "coroutine", "resume", resume) &&
        vml_wrap(&original_create, L, "coroutine", "create", create))
        vml_wrap(&original_wrap, L, "coroutine", "wrap", wrap);
#if LUA_VERSION_NUM >= 504
    vml_wrap(&original_close, L, "coroutine", "close", close_coroutine);
#endif
}

void vml_coroutines_name(vml_state *state) {
    vml_native_name(&state->natives, (uintptr_t)resume_wrapped, "coroutine.wrap function");
}
