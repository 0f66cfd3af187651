#include "turns.h"

#include "adapter.h"
#include "calls.h"
#include "heap.h"
#include "nginx.h"
#include "places.h"

/* A coroutine's own block. Forks of LuaJIT add a few fields. */
enum { SMALLEST_COROUTINE = sizeof(vmj_coroutine), COROUTINE_SIZES = 64 };

static vmj_chain *const chain = &vmj_turns.chain;
static lua_Alloc original_allocate;
static bool is_following;

static size_t place_of(const void *coroutine) {
    size_t place = chain->length;
    while (place && chain->members[place - 1] != coroutine)
        place--;
    return place;
}

bool vmj_turns_include(lua_State *L) { return place_of(L); }

bool vmj_turns_cover(lua_State *L) { return vmj_is_recorded(L) && is_following; }

static vms_fn entry_of(lua_State *L) {
    const vmj_function *function = vmj_function_in(vmj_coroutine_of(L)->stack[VMJ_FIRST_LINK - 1]);
    vmj_frame frame = function ? vmj_frame_of(function) : (vmj_frame){0};
    return function ? vmj_name(&vmj.namer, &frame) : 0;
}

void vmj_turns_make_task(lua_State *L) {
    if (!vml_task_is_missing(&vmj.tasks, L))
        return;
    const vmj_coroutine *creator = chain->members[chain->length - 1];
    if (creator->status != LUA_YIELD)
        creator = vmj_execution_of(vmj.global)->running;
    if (creator->c_frame || creator->status == LUA_YIELD)
        vmj_places_locate(creator);
    vml_task_new(&vmj.tasks, L, entry_of(L));
}

bool vmj_turn_begin(lua_State *L, vmj_turn_kind kind) {
    if (chain->length == VMJ_MAX_NESTING - 1)
        return false;
    vmj_heap_settle();
    if (vmj.tasks.calls)
        vmj_calls_stand_in(chain->members[chain->length - 1]);
    chain->members[chain->length] = vmj_coroutine_of(L);
    vmj_turns.kinds[chain->length] = kind;
    atomic_signal_fence(memory_order_release);
    chain->length++;
    vml_task_enter(&vmj.tasks, L);
    return true;
}

static lua_State *pop(void) {
    vmj_heap_settle();
    return (lua_State *)chain->members[--chain->length];
}

void vmj_turn_park(void) { vml_task_park(&vmj.tasks, pop()); }

void vmj_turn_finish(void) { vml_task_finish(&vmj.tasks, pop()); }

void vmj_turn_await(void) {
    static vms_location locations[VML_AWAIT_FRAMES + 1];
    lua_State *L = pop();
    const vmj_coroutine *coroutine = vmj_coroutine_of(L);
    vmj_stack stack = vmj_scratch_stack(VML_AWAIT_FRAMES);
    vmj_stack_walk_one(&stack, coroutine, vmj_saved_position(VMJ_AT_REST, coroutine), 0);
    size_t depth = vmj_name_frames(&vmj.namer, stack.frames, stack.depth, locations);
    if (stack.truncated)
        locations[depth++] = (vms_location){.fn = VMS_FN_TRUNCATED};
    vml_task_await(&vmj.tasks, L, entry_of(L), locations, depth);
}

void vmj_turn_end(void) {
    const vmj_coroutine *coroutine = chain->members[chain->length - 1];
    if (coroutine->status == LUA_YIELD)
        vmj_turn_park();
    else if (coroutine->c_frame && coroutine->status == 0)
        vml_task_step_aside(&vmj.tasks, pop());
    else
        vmj_turn_finish();
}

void vmj_turns_catch_up(lua_State *L) {
    if (vmj_turns_last() == L)
        return;
    vmj_chain now;
    vmj_chain_find(&now, vmj.global, vmj_coroutine_of(L), VMJ_AT_REST);
    uint32_t same = 1;
    while (same < now.length && same < chain->length && now.members[same] == chain->members[same])
        same++;
    while (chain->length > same)
        vmj_turn_end();
    while (same < now.length && vmj_turn_begin((lua_State *)now.members[same], VMJ_TURN_FOUND))
        same++;
}

/* It is no longer among the turns if it held an event loop, or started the recording. */
void vmj_turns_return_from(lua_State *L, lua_State *resumer) {
    size_t place = place_of(L);
    while (place && chain->length > place)
        vmj_turn_end();
    if (place)
        return;
    vmj_turns_catch_up(resumer);
    vmj_turn_begin(L, VMJ_TURN_WATCHED);
}

void vmj_turns_clear(void) {
    while (chain->length > 1)
        vmj_turn_finish();
    vml_tasks_clear(&vmj.tasks);
}

/* Its stack is gone already. */
static __attribute__((noinline)) void forget(const vmj_coroutine *coroutine) {
    if (!is_following || coroutine->type != VMJ_COROUTINE)
        return;
    vmj_execution *execution = vmj_execution_of(vmj.global);
    if (execution->running == coroutine)
        execution->running = vmj.global->main;
    size_t place = place_of(coroutine);
    while (place > 1 && chain->length >= place)
        vmj_turn_finish();
    vml_task_forget(&vmj.tasks, coroutine);
    vmj_nginx_forget(coroutine);
}

static void *allocate(void *context, void *old, size_t old_size, size_t size) {
    if (VMS_UNLIKELY(!size && old_size - SMALLEST_COROUTINE < COROUTINE_SIZES))
        forget(old);
    return original_allocate(context, old, old_size, size);
}

void vmj_turns_start(void) {
    chain->members[0] = vmj.global->main;
    chain->length = 1;
    vmj.tasks = (vml_tasks){.thread = vmj.thread, .calls = vmj.features & VMS_RECORD_CALLS};
}

void vmj_turns_follow(void) {
    if (is_following)
        return;
    is_following = true;
    void *context;
    lua_State *main = (lua_State *)vmj.global->main;
    lua_Alloc found = lua_getallocf(main, &context);
    if (found != allocate)
        original_allocate = found;
    lua_setallocf(main, allocate, context);

    /* From now on it does not dangle. */
    vmj_chain now;
    vmj_execution *execution = vmj_execution_of(vmj.global);
    vmj_chain_find(&now, vmj.global, execution->running, VMJ_AT_REST);
    execution->running = now.members[now.length - 1];
}

/* lua_close releases its arena only if it finds its own allocator in place. */
void vmj_turns_stop(void) {
    while (chain->length > 1)
        vmj_turn_park();
    vml_tasks_clear(&vmj.tasks);
    void *context;
    lua_State *main = (lua_State *)vmj.global->main;
    if (is_following && lua_getallocf(main, &context) == allocate)
        lua_setallocf(main, original_allocate, context);
    is_following = false;
    chain->length = 0;
}
