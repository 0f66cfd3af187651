#include "turns.h"

#include "newest.h"
#include "places.h"
#include "state.h"
#include "tracker.h"

static size_t place_of(vmj_state *state, const void *coroutine) {
    size_t place = state->turns.chain.length;
    while (place && state->turns.chain.members[place - 1] != coroutine)
        place--;
    return place;
}

bool vmj_turns_include(vmj_state *state, lua_State *L) { return place_of(state, L); }

static vms_fn entry_of(vmj_state *state, lua_State *L) {
    const vmj_function *function = vmj_function_in(vmj_coroutine_of(L)->stack[VMJ_FIRST_LINK - 1]);
    vmj_frame frame = function ? vmj_frame_of(function) : (vmj_frame){0};
    return function ? vmj_name(&state->namer, &frame) : 0;
}

void vmj_turns_make_task(vmj_state *state, lua_State *L) {
    if (!vml_task_is_missing(&state->tasks, L))
        return;
    const vmj_coroutine *creator = state->turns.chain.members[state->turns.chain.length - 1];
    if (creator->status != LUA_YIELD)
        creator = vmj_execution_of(state->global)->running;
    if (creator->c_frame || creator->status == LUA_YIELD)
        vmj_places_locate(state, creator);
    vml_task_new(&state->tasks, L, entry_of(state, L));
}

bool vmj_turn_begin(vmj_state *state, lua_State *L, vmj_turn_kind kind) {
    if (state->turns.chain.length == VMJ_MAX_NESTING - 1)
        return false;
    vmj_newest_report(state);
    if (state->tasks.calls && state->calls.active)
        vmj_tracker_stand_in(&state->calls.tracker,
                             state->turns.chain.members[state->turns.chain.length - 1]);
    state->turns.chain.members[state->turns.chain.length] = vmj_coroutine_of(L);
    state->turns.kinds[state->turns.chain.length] = kind;
    atomic_signal_fence(memory_order_release);
    state->turns.chain.length++;
    vml_task_enter(&state->tasks, L);
    return true;
}

static lua_State *pop(vmj_state *state) {
    vmj_newest_report(state);
    return (lua_State *)state->turns.chain.members[--state->turns.chain.length];
}

void vmj_turn_park(vmj_state *state) { vml_task_park(&state->tasks, pop(state)); }

void vmj_turn_finish(vmj_state *state) { vml_task_finish(&state->tasks, pop(state)); }

void vmj_turn_await(vmj_state *state) {
    vms_location *locations = state->scratch_locations;
    lua_State *L = pop(state);
    const vmj_coroutine *coroutine = vmj_coroutine_of(L);
    vmj_stack stack = vmj_scratch_stack(state, VML_AWAIT_FRAMES);
    vmj_stack_walk_one(&stack, coroutine, vmj_saved_position(VMJ_AT_REST, coroutine), 0);
    size_t depth = vmj_name_frames(&state->namer, stack.frames, stack.depth, locations);
    if (stack.truncated)
        locations[depth++] = (vms_location){.fn = VMS_FN_TRUNCATED};
    vml_task_await(&state->tasks, L, entry_of(state, L), locations, depth);
}

void vmj_turn_end(vmj_state *state) {
    const vmj_coroutine *coroutine = state->turns.chain.members[state->turns.chain.length - 1];
    if (coroutine->status == LUA_YIELD)
        vmj_turn_park(state);
    else if (coroutine->c_frame && coroutine->status == 0)
        vml_task_step_aside(&state->tasks, pop(state));
    else
        vmj_turn_finish(state);
}

void vmj_turns_catch_up(vmj_state *state, lua_State *L) {
    if (vmj_turns_last(state) == L)
        return;
    vmj_chain now;
    vmj_chain_find(&now, state->global, &state->turns, vmj_coroutine_of(L), VMJ_AT_REST);
    uint32_t same = 1;
    while (same < now.length && same < state->turns.chain.length &&
           now.members[same] == state->turns.chain.members[same])
        same++;
    while (state->turns.chain.length > same)
        vmj_turn_end(state);
    while (same < now.length &&
           vmj_turn_begin(state, (lua_State *)now.members[same], VMJ_TURN_FOUND))
        same++;
}

/* It is no longer among the turns if it held an event loop, or started the recording. */
void vmj_turns_return_from(vmj_state *state, lua_State *L, lua_State *resumer) {
    size_t place = place_of(state, L);
    while (place && state->turns.chain.length > place)
        vmj_turn_end(state);
    if (place)
        return;
    vmj_turns_catch_up(state, resumer);
    vmj_turn_begin(state, L, VMJ_TURN_WATCHED);
}

void vmj_turns_clear(vmj_state *state) {
    while (state->turns.chain.length > 1)
        vmj_turn_finish(state);
    vml_tasks_clear(&state->tasks);
}

/* The coroutine's stack has been freed already, so none of its frames may be read. */
bool vmj_turns_forget(vmj_state *state, const vmj_coroutine *coroutine) {
    if (!state->follows_turns || coroutine->type != VMJ_COROUTINE)
        return false;
    vmj_execution *execution = vmj_execution_of(state->global);
    if (execution->running == coroutine)
        execution->running = state->global->main;
    size_t place = place_of(state, coroutine);
    while (place > 1 && state->turns.chain.length >= place)
        vmj_turn_finish(state);
    vml_task_forget(&state->tasks, coroutine);
    return true;
}

void vmj_turns_start(vmj_state *state) {
    state->turns.chain.members[0] = state->global->main;
    state->turns.chain.length = 1;
    state->tasks =
        (vml_tasks){.thread = state->thread, .calls = state->features & VMS_RECORD_CALLS};
}

void vmj_turns_follow(vmj_state *state) {
    state->follows_turns = true;

    /* `running` may dangle until coroutines are followed. It is put right here, and
     * vmj_turns_forget keeps it so. */
    vmj_chain now;
    vmj_execution *execution = vmj_execution_of(state->global);
    vmj_chain_find(&now, state->global, &state->turns, execution->running, VMJ_AT_REST);
    execution->running = now.members[now.length - 1];
}

void vmj_turns_stop(vmj_state *state) {
    while (state->turns.chain.length > 1)
        vmj_turn_park(state);
    vml_tasks_clear(&state->tasks);
    state->follows_turns = false;
    state->turns.chain.length = 0;
}
