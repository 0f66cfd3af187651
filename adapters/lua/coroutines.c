#include "coroutines.h"

#include "hooks.h"

static _Atomic(lua_CFunction) original_create, original_resume, original_wrap;

static vms_stack *saved_stack(const vml_state *state, lua_State *L) {
    return (vms_stack *)(uintptr_t)vms_map_get(&state->stacks, (uintptr_t)L, 0);
}

static void drop_stack(vml_state *state, lua_State *L) {
    vms_stack_free((vms_stack *)(uintptr_t)vms_map_remove(&state->stacks, (uintptr_t)L, 0));
}

/* A stack that cannot be saved is rebuilt when its coroutine runs again. */
static vms_stack *stack_to_save_in(vml_state *state, lua_State *L) {
    vms_stack *stack = saved_stack(state, L);
    if (stack)
        return stack;
    stack = vms_stack_new();
    if (!stack || vms_map_put(&state->stacks, (uintptr_t)L, 0, (uintptr_t)stack))
        return stack;
    vms_stack_free(stack);
    return NULL;
}

/* Running, or waiting for a coroutine that it resumed. */
static bool is_active(lua_State *L) {
    lua_Debug frame;
    return lua_status(L) == 0 && lua_getstack(L, 0, &frame);
}

static void pop(vml_state *state, bool may_continue) {
    lua_State *L = state->chain[--state->chain_length];
    atomic_store_explicit(&state->running, state->chain[state->chain_length - 1],
                          memory_order_release);
    VML_STORE(state->announced_count, state->chain_length);
    if (state->marks.steady_links > state->chain_length)
        state->marks.steady_links = state->chain_length;
    if (!state->mirrors_coroutines)
        return;
    if (may_continue && (lua_status(L) == LUA_YIELD || is_active(L))) {
        vms_stack_suspend(state->thread, stack_to_save_in(state, L));
        return;
    }
    if (may_continue && state->traces && lua_status(L) != 0)
        vms_trace_failure(state->thread, 0);
    vms_stack_suspend(state->thread, NULL);
    drop_stack(state, L);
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
    if (state->mirrors_coroutines)
        vms_stack_resume(state->thread, saved_stack(state, L));
}

void vml_coroutines_announce(vml_state *state, lua_State *L) {
    vml_coroutines_switch(state, L);
    if (L != state->main)
        VML_STORE(state->announced[state->chain_length - 1], L);
}

void vml_coroutines_mirror(vml_state *state) {
    for (size_t i = 1; i < state->chain_length && !state->mirrors_coroutines; i++)
        vms_stack_resume(state->thread, NULL);
    state->mirrors_coroutines = state->follows_switches = true;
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
    drop_stack(state, L);
    vml_hooks_forget(state, L);
}

static bool free_stack(void *context, vms_map_entry *entry) {
    (void)context;
    vms_stack_free((vms_stack *)(uintptr_t)entry->value);
    return false;
}

void vml_coroutines_close(vml_state *state) {
    vms_map_visit(&state->stacks, free_stack, NULL);
    vms_map_clear(&state->stacks);
}

/* The coroutine whose event loop has called back on the main thread `L`, or NULL. */
static lua_State *loop_around(const vml_state *state, lua_State *L) {
    lua_State *last = VML_LOAD(state->running);
    return L == state->main && last != L && is_active(last) ? last : NULL;
}

static int resume(lua_State *L) {
    vml_state *state = vml_state_of(L);
    lua_State *coroutine = state && state->follows_switches ? lua_tothread(L, 1) : NULL;
    lua_State *loop = NULL;
    uintptr_t loop_resumed_from = 0;
    if (coroutine && state->hook_mask && !lua_gethook(coroutine) &&
        coroutine != VML_LOAD(state->parked))
        vml_hooks_take(state, coroutine);
    if (coroutine && !state->calls) {
        loop = loop_around(state, L);
        loop_resumed_from = state->resumed_from;
        vml_coroutines_switch(state, L);
        vml_coroutines_switch(state, coroutine);
    }
    int results = original_resume(L);
    /* The coroutine may have stopped the recording, or started one. */
    if (!lua_checkstack(L, 1) || !(state = vml_state_of(L)) || !state->follows_switches ||
        state->calls)
        return results;
    vml_coroutines_switch(state, L);
    if (loop) {
        vml_coroutines_switch(state, loop);
        state->resumed_from = loop_resumed_from;
    }
    return results;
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

/* Lua's own would jump over the code that notes the switch back, when the coroutine fails. */
static int resume_wrapped(lua_State *L) {
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_insert(L, 1);
    int results = resume(L);
    if (lua_toboolean(L, -results))
        return results - 1;
    return raise_from(L, lua_tothread(L, lua_upvalueindex(1)));
}

static int wrap(lua_State *L) {
    original_create(L);
    lua_pushcclosure(L, resume_wrapped, 1);
    return 1;
}

void vml_coroutines_open(lua_State *L) {
    vml_push_module(L, "coroutine");
    vml_raw_field(L, -1, "create");
    lua_CFunction create = lua_tocfunction(L, -1);
    lua_pop(L, 2);
    if (vml_wrap(&original_resume, L, "coroutine", "resume", resume) && create) {
        original_create = create;
        vml_wrap(&original_wrap, L, "coroutine", "wrap", wrap);
    }
}

void vml_coroutines_name(vml_state *state) {
    vml_native_name(&state->natives, (uintptr_t)resume_wrapped, "coroutine.wrap function");
}
