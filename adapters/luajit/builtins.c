#include "builtins.h"

#include "allocator.h"
#include "calls.h"
#include "snapshots.h"
#include "state.h"
#include "threads.h"
#include "turns.h"

#include <lauxlib.h>
#include <luajit.h>

/* The C functions on which the assembly of resume, of a wrapped coroutine and of yield falls back.
 * They raise the errors, and grow the coroutine's stack. */
static _Atomic(lua_CFunction) resume_fallback, wrapped_fallback, yield_fallback;
static _Atomic(lua_CFunction) original_create, original_wrap;

static void end_turn(vmj_state *state, lua_State *L, bool has_yielded) {
    if (has_yielded && state->tasks.has_loop && vml_yield_awaits(L, lua_gettop(L)))
        vmj_turn_await(state);
    else if (has_yielded)
        vmj_turn_park(state);
    else
        vmj_turn_finish(state);
}

/* Gives the coroutine whose event loop has called back on `L`, or NULL. */
static __attribute__((noinline)) lua_State *before_resume(vmj_state *state, lua_State *L,
                                                          lua_State *coroutine) {
    state->busy++;
    vmj_threads_follow(state);
    lua_State *last = vmj_turns_last(state);
    bool holds_loop = last != L && vmj_coroutine_of(last)->c_frame && !state->tasks.calls;
    vmj_turns_catch_up(state, L);
    holds_loop = holds_loop && !vmj_turns_include(state, last);
    if (vmj_turns_last(state) == L) {
        if (vml_tasks_are_wanted(&state->tasks))
            vmj_turns_make_task(state, coroutine);
        vmj_turn_begin(state, coroutine, VMJ_TURN_WATCHED);
    }
    state->busy--;
    return holds_loop ? last : NULL;
}

static __attribute__((noinline)) void after_resume(vmj_state *state, lua_State *L,
                                                   lua_State *coroutine, lua_State *loop) {
    state->busy++;
    vmj_turns_return_from(state, coroutine, L);
    if (vmj_turns_last(state) == coroutine)
        end_turn(state, coroutine, lua_status(coroutine) == LUA_YIELD);
    if (loop)
        vmj_turn_begin(state, loop, VMJ_TURN_WATCHED);
    state->busy--;
}

static bool is_resumable(const vmj_coroutine *coroutine) {
    return !coroutine->c_frame && (coroutine->status == LUA_YIELD ||
                                   (coroutine->status == 0 && coroutine->top != coroutine->base));
}

/* Moves the results, or the error, to `L`. The coroutine may start or stop the recording. */
static bool run(lua_State *L, lua_State *coroutine, int arguments, lua_CFunction fallback) {
    const vmj_coroutine *target = vmj_coroutine_of(coroutine);
    if (target->top + arguments + 1 > target->stack_end)
        fallback(L);
    lua_xmove(L, coroutine, arguments);
    vmj_state *state = vmj_turns_cover(L);
    lua_State *loop = state ? before_resume(state, L, coroutine) : NULL;
    bool succeeded = lua_resume(coroutine, arguments) <= LUA_YIELD;
    vmj_execution_of(target->global)->running = vmj_coroutine_of(L);
    if ((state = vmj_turns_cover(L)))
        after_resume(state, L, coroutine, loop);
    lua_xmove(coroutine, L, succeeded ? lua_gettop(coroutine) : 1);
    return succeeded;
}

static int resume(lua_State *L) {
    lua_State *coroutine = lua_tothread(L, 1);
    if (!coroutine)
        return resume_fallback(L);
    if (!is_resumable(vmj_coroutine_of(coroutine))) {
        lua_pushboolean(L, 0);
        lua_pushstring(L, vmj_coroutine_of(coroutine)->c_frame ? "cannot resume running coroutine"
                                                               : "cannot resume dead coroutine");
        return 2;
    }
    lua_pushboolean(L, run(L, coroutine, lua_gettop(L) - 1, resume_fallback));
    lua_replace(L, 1);
    return lua_gettop(L);
}

static int resume_wrapped(lua_State *L) {
    lua_State *coroutine = lua_tothread(L, lua_upvalueindex(1));
    if (!is_resumable(vmj_coroutine_of(coroutine)))
        return wrapped_fallback(L);
    if (run(L, coroutine, lua_gettop(L), wrapped_fallback))
        return lua_gettop(L);
    return lua_type(L, -1) == LUA_TSTRING ? luaL_error(L, "%s", lua_tostring(L, -1)) : lua_error(L);
}

/* For a coroutine that the assembly resumed before the change. lua_yield would take a yield under a
 * hook or a finaliser for the hook's own. */
static int yield(lua_State *L) {
    vmj_coroutine *coroutine = (vmj_coroutine *)L;
    if (!(coroutine->c_frame & VMJ_C_FRAME_RESUMED))
        return yield_fallback(L);
    vmj_state *state = vmj_turns_cover(L);
    if (state && vmj_turns_last(state) == L &&
        state->turns.kinds[state->turns.chain.length - 1] == VMJ_TURN_FOUND) {
        state->busy++;
        end_turn(state, L, true);
        state->busy--;
    }
    coroutine->c_frame = 0;
    coroutine->status = LUA_YIELD;
    return -1;
}

static void replace(vmj_function *function, vmj_global *global, _Atomic(lua_CFunction) *original,
                    lua_CFunction replacement) {
    if (function->address == replacement)
        return;
    *original = function->address;
    function->address = replacement;
    function->code = &vmj_execution_of(global)->c_function_code;
}

static void note_creation(lua_State *L, lua_State *coroutine) {
    vmj_state *state = vmj_turns_cover(L);
    if (!state || !vml_tasks_are_wanted(&state->tasks))
        return;
    state->busy++;
    if (vmj_coroutine_of(L) != state->global->main)
        vmj_turns_catch_up(state, L);
    vmj_turns_make_task(state, coroutine);
    state->busy--;
}

static int create(lua_State *L) {
    original_create(L);
    note_creation(L, lua_tothread(L, -1));
    return 1;
}

static int wrap(lua_State *L) {
    original_wrap(L);
    vmj_function *wrapped = (vmj_function *)lua_topointer(L, -1);
    replace(wrapped, vmj_coroutine_of(L)->global, &wrapped_fallback, resume_wrapped);
    note_creation(L, (lua_State *)vmj_pointer(wrapped->upvalues[0]));
    return 1;
}

static const void *end_of(const vmj_trace *trace) {
    if (!trace->number || !trace->snapshot_count) /* A flush clears the number. */
        return NULL;
    return vmj_exit_of(VMJ_AT_REST, trace, trace->snapshot_count - 1U).position;
}

/* A trace that ends in a call of a built-in goes straight on to its assembly. */
static bool ends_in_switch(vmj_state *state, const vmj_trace *trace, bool with_yield) {
    uintptr_t offset = (uintptr_t)end_of(trace) - (uintptr_t)state->global;
    return offset == vmj_layout.resume_offset || offset == vmj_layout.wrapped_offset ||
           (with_yield && offset == vmj_layout.yield_offset);
}

static void change(vmj_state *state, vmj_function *function, bool with_yield) {
    if (function->builtin == vmj_layout.builtin_resume)
        replace(function, state->global, &resume_fallback, resume);
    else if (function->builtin == vmj_layout.builtin_wrapped)
        replace(function, state->global, &wrapped_fallback, resume_wrapped);
    else if (function->builtin == vmj_layout.builtin_create)
        replace(function, state->global, &original_create, create);
    else if (function->builtin == vmj_layout.builtin_wrap)
        replace(function, state->global, &original_wrap, wrap);
    else if (function->builtin == vmj_layout.builtin_yield && with_yield)
        replace(function, state->global, &yield_fallback, yield);
}

void vmj_builtins_watch(vmj_state *state, lua_State *L) {
    if (state->watches_builtins)
        return;
    state->watches_builtins = true;
    vmj_allocator_follow_turns(state);
    bool with_yield = vmj_coroutine_of(L) != state->global->main, has_stale_trace = false;
    for (const vmj_object *object = state->global->objects; object; object = object->next) {
        if (object->type == VMJ_FUNCTION)
            change(state, (vmj_function *)object, with_yield);
        else if (object->type == VMJ_TRACE)
            has_stale_trace |= ends_in_switch(state, (void *)object, with_yield);
    }
    if (has_stale_trace)
        vmj_calls_flush_traces(state, L);
}

static void put_back(vmj_function *function, const vmj_global *global, lua_CFunction original,
                     size_t code_offset) {
    function->address = original;
    if (code_offset)
        function->code = (const vmj_instruction *)((const char *)global + code_offset);
}

static void change_back(vmj_function *function, const vmj_global *global) {
    if (function->builtin <= VMJ_C_FUNCTION)
        return;
    if (function->address == resume)
        put_back(function, global, resume_fallback, vmj_layout.resume_offset);
    else if (function->address == resume_wrapped)
        put_back(function, global, wrapped_fallback, vmj_layout.wrapped_offset);
    else if (function->address == yield)
        put_back(function, global, yield_fallback, vmj_layout.yield_offset);
    else if (function->address == create)
        put_back(function, global, original_create, 0);
    else if (function->address == wrap)
        put_back(function, global, original_wrap, 0);
}

void vmj_builtins_restore(lua_State *L) {
    vmj_global *global = vmj_coroutine_of(L)->global;
    bool has_stale_trace = false;
    for (const vmj_object *object = global->objects; object; object = object->next) {
        if (object->type == VMJ_FUNCTION)
            change_back((vmj_function *)object, global);
        else if (object->type == VMJ_TRACE)
            has_stale_trace |= end_of((void *)object) == &vmj_execution_of(global)->c_function_code;
    }
    if (has_stale_trace)
        luaJIT_setmode(L, 0, LUAJIT_MODE_ENGINE | LUAJIT_MODE_FLUSH);
}
