#include "hooks.h"

#include "borrowing.h"
#include "stack_limit.h"
#include "walk.h"

enum {
    CALL_AND_RETURN = LUA_MASKCALL | LUA_MASKRET,
    ARMED = CALL_AND_RETURN | LUA_MASKCOUNT,
    OWN_MARK = 1 << 6, /* Tells an armed mask from the same one of the program's. Lua ignores it. */
    POLL_PERIOD = 1000, /* Instructions between looks for a sample, beside a guest. */
    CONFLICT_TICKS = 3
};

/* The subkeys of vml_state.guests. */
enum { GUEST_HOOK, GUEST_SETTINGS };

/* Changes the adapter's own hook. A signal handler, such as that of Ctrl-C, may set another at any
 * instruction, and must not lose it. */
void vml_hooks_set(const vml_state *state, lua_State *L, int mask) {
    lua_Hook hook = mask ? state->hook : NULL;
    if (!state->global) {
        lua_sethook(L, hook, mask & ~OWN_MARK, 1);
        return;
    }
    vm_thread *thread = vm_of(L);
    __typeof__(thread->hook_mask) old_mask = __atomic_load_n(&thread->hook_mask, __ATOMIC_SEQ_CST);
    lua_Hook old = __atomic_load_n(&thread->hook, __ATOMIC_SEQ_CST);
    if (!vml_hook_is_exclusive(old))
        return;
    thread->hook_period = thread->hook_countdown = 1;
    if (!SWAP_IF_SAME(thread->hook, old, hook) || !SWAP_IF_SAME(thread->hook_mask, old_mask, mask))
        return;
    if (mask & LUA_MASKCOUNT)
        vm_set_traps(L);
}

void vml_hooks_arm(vml_state *state, lua_State *L) {
    VML_STORE(state->fast, NULL);
    if (!VML_LOAD(state->hook_lent) && vml_hook_is_exclusive(lua_gethook(L)) &&
        !(state->global && vml_is_near_stack_limit(L)))
        vml_hooks_set(state, L, state->hook_mask | ARMED | OWN_MARK);
}

void vml_hooks_insist(vml_state *state, lua_State *L) {
    lua_Hook hook = lua_gethook(L);
    if (vml_hook_is_exclusive(hook))
        vml_hooks_arm(state, L);
    else if (state->global && !VML_LOAD(state->hook_lent))
        vml_borrow_hook(L);
}

/* Arms the running coroutine for its next call or return, from the service thread. */
static void arm_remotely(vml_state *state) {
    if (!state->global || pthread_mutex_trylock(&state->coroutine_lock) != 0)
        return;
    vm_thread *thread = vm_of(atomic_load_explicit(&state->running, memory_order_acquire));
    lua_Hook seen = NULL;
    VML_STORE(state->fast, NULL);
    if (!VML_LOAD(state->hook_lent) &&
        (SWAP_IF_SAME(thread->hook, seen, state->hook) || vml_hook_is_exclusive(seen)))
        __atomic_fetch_or(&thread->hook_mask, CALL_AND_RETURN, __ATOMIC_SEQ_CST);
    pthread_mutex_unlock(&state->coroutine_lock);
}

void vml_hooks_summon(vml_state *state) {
    state->is_summoned = true;
    state->follows_blocks = true;
    VML_STORE(state->fast, NULL);
    /* A host that finds its state idle may be setting a hook at this moment. */
    if (state->global && vm_has_frames(state->main))
        arm_remotely(state);
}

/* A host that sets hooks between its calls has states that never rest, so an idle one is armed. */
void vml_hooks_announce_pause(vml_state *state) {
    if (!state->can_rest || state->is_resting == vms_hooks_may_rest(state->recording))
        return;
    vml_hooks_summon(state);
    if (state->is_resting && vms_records(state->recording, VMS_RECORD_CALLS | VMS_RECORD_TYPES))
        arm_remotely(state);
}

static void report_conflict(const vml_state *state) {
    vms_note(state->recording, 0,
             "C code replaced the profiler's hook with lua_sethook. While that hook was set, calls "
             "and samples were missed, and their time is misplaced. Hooks set with debug.sethook, "
             "or before recording starts, do not conflict.");
}

void vml_hooks_report_loss(const vml_state *state) {
    vms_loss(state->recording, "stretches in which the program had removed the profiler's hook", 1);
}

/* Between its calls, a host may do as it likes with the hook. */
static bool is_idle(const vml_state *state) {
    return state->is_called_by_host && VML_LOAD(state->announced_count) <= 1 &&
           !vm_has_frames(state->main);
}

void vml_hooks_check(vml_state *state, vms_duration elapsed) {
    if (!vml_hooks_are_needed(state) || is_idle(state) || VML_LOAD(state->hook_lent) ||
        VML_LOAD(state->parked) || pthread_mutex_trylock(&state->coroutine_lock) != 0)
        return;
    lua_Hook hook = lua_gethook(VML_LOAD(state->running));
    bool is_steady = !is_idle(state) && !state->hook_lent && vml_hooks_are_needed(state) &&
                     hook == lua_gethook(VML_LOAD(state->running));
    bool is_missing = !hook && state->hook_mask;
    pthread_mutex_unlock(&state->coroutine_lock);
    if (!is_steady)
        return;
    /* Ctrl-C sets a hook for a moment, which then removes itself and the adapter's with it. */
    if (vml_hook_is_exclusive(hook) || hook == vml_own_hooks.shared)
        state->foreign_ticks = 0;
    else if (elapsed.cpu_ns && ++state->foreign_ticks == CONFLICT_TICKS)
        report_conflict(state);
    if (is_missing && !VML_LOAD(state->parked)) {
        VML_STORE(state->hook_lost, true);
        arm_remotely(state);
    }
}

/* A coroutine with no entry has inherited its creator's hook. */
vml_guest vml_hooks_guest_of(const vml_state *state, lua_State *L) {
    if (lua_gethook(L) != vml_own_hooks.shared)
        return (vml_guest){0};
    uint64_t hook = vms_map_get(&state->guests, (uintptr_t)L, GUEST_HOOK);
    uint64_t settings = vms_map_get(&state->guests, (uintptr_t)L, GUEST_SETTINGS);
    if (!hook)
        return state->last_guest;
    return (vml_guest){(lua_Hook)(uintptr_t)hook, (int)(settings >> 32), (int)(uint32_t)settings};
}

void vml_hooks_forget(vml_state *state, lua_State *L) {
    vms_map_remove(&state->guests, (uintptr_t)L, GUEST_HOOK);
    vms_map_remove(&state->guests, (uintptr_t)L, GUEST_SETTINGS);
}

/* Arming would upset a guest's count, so beside one the adapter takes every call and return. */
static void share_with(vml_state *state, lua_State *L, vml_guest guest) {
    uint64_t settings = (uint64_t)guest.mask << 32 | (uint32_t)guest.count;
    if (!vms_map_put(&state->guests, (uintptr_t)L, GUEST_SETTINGS, settings) ||
        !vms_map_put(&state->guests, (uintptr_t)L, GUEST_HOOK, (uintptr_t)guest.hook))
        return;
    state->last_guest = guest;
    lua_sethook(L, vml_own_hooks.shared,
                guest.mask | state->hook_mask | (!state->global ? ARMED : CALL_AND_RETURN),
                guest.mask & LUA_MASKCOUNT ? guest.count : POLL_PERIOD);
}

void vml_hooks_take(vml_state *state, lua_State *L) {
    vml_give_hook_back(L);
    lua_Hook hook = lua_gethook(L);
    if (vml_hook_is_exclusive(hook)) {
        vml_hooks_forget(state, L);
        if (state->hook_mask & LUA_MASKLINE) /* Every frame must hear of it. */
            lua_sethook(L, state->hook, state->hook_mask, 1);
        else
            vml_hooks_set(state, L, state->hook_mask);
    } else if (hook != vml_own_hooks.shared &&
               (vml_hooks_are_needed(state) || VML_LOAD(state->forked))) {
        share_with(state, L, (vml_guest){hook, lua_gethookmask(L), lua_gethookcount(L)});
    }
}

void vml_hooks_retake(vml_state *state, lua_State *L) {
    lua_Hook hook = lua_gethook(L);
    if (vml_hooks_are_needed(state) && hook != vml_own_hooks.shared &&
        (hook ? !vml_hook_is_exclusive(hook) : state->hook_mask) && !VML_LOAD(state->hook_lent) &&
        L != VML_LOAD(state->parked))
        vml_hooks_take(state, L);
}

/* A host fills in arguments after it has set its hook, and so allocates before the call. */
void vml_hooks_look(vml_state *state) {
    if (is_idle(state))
        vml_hooks_retake(state, state->main);
    if (!VML_LOAD(state->is_summoned))
        return;
    lua_State *L = state->has_heard_summons ? VML_LOAD(state->running) : vml_walk_to_running(state);
    state->has_heard_summons = true;
    vml_hooks_insist(state, L);
}

int vml_hooks_guest_mask(const vml_state *state, lua_State *L) {
    return lua_gethook(L) == vml_own_hooks.shared ? vml_hooks_guest_of(state, L).mask
                                                  : lua_gethookmask(L);
}

void vml_hooks_release(vml_state *state, lua_State *L) {
    vml_guest guest = vml_hooks_guest_of(state, L);
    if (guest.hook)
        lua_sethook(L, guest.hook, guest.mask, guest.count);
    else if (vml_hook_is_exclusive(lua_gethook(L)))
        vml_hooks_set(state, L, 0);
}

void vml_hooks_park(vml_state *state, lua_State *L) {
    VML_STORE(state->fast, NULL);
    VML_STORE(state->parked, L);
    state->follows_blocks = true;
    vml_hooks_release(state, L);
    if (state->hook_mask)
        vms_loss(state->recording, "visits to Lua's stack limit, where calls are not counted", 1);
}

void vml_hooks_end_parking(vml_state *state) {
    VML_STORE(state->parked, NULL);
    vml_state_relax_allocator(state);
}

/* An overflow that is caught shrinks the stack at once. Otherwise calls have returned unseen. */
void vml_hooks_unpark(vml_state *state) {
    lua_State *L = VML_LOAD(state->parked);
    if (vml_is_near_stack_limit(L))
        return;
    if (state->hook_mask && !vml_has_overflowed(L))
        VML_STORE(state->hook_lost, true);
    VML_STORE(state->fast, NULL);
    vml_hooks_take(state, L);
    vml_hooks_end_parking(state);
}

/* Coroutines that this misses are taken when resumed, and drop the hook when they find no
 * recording. */
static void each_coroutine(vml_state *state, lua_State *L, bool search_heap,
                           void (*visit)(vml_state *, lua_State *)) {
    vm_object *object = search_heap && state->global ? state->global->objects : NULL;
    for (; object; object = object->next)
        if (object->tag == LUA_TTHREAD)
            visit(state, (lua_State *)(void *)object);
    visit(state, state->main);
    visit(state, L);
}

void vml_hooks_take_all(vml_state *state, lua_State *L) {
    each_coroutine(state, L, vml_hooks_are_needed(state), vml_hooks_take);
}

static bool release_guest(void *state, vms_map_entry *entry) {
    vml_hooks_release(state, (lua_State *)entry->key);
    return true;
}

void vml_hooks_release_all(vml_state *state, lua_State *L) {
    if (vml_hooks_are_needed(state) && !state->is_called_by_host &&
        !vml_hook_is_exclusive(lua_gethook(L)) && lua_gethook(L) != vml_own_hooks.shared)
        report_conflict(state);
    if (VML_LOAD(state->hook_lost))
        vml_hooks_report_loss(state);
    VML_STORE(state->hook_lent, true);
    vms_map_visit(&state->guests, release_guest, state);
    /* The search is slow, and only a coroutine that has inherited a guest needs it. */
    each_coroutine(state, L, state->last_guest.hook != NULL, vml_hooks_release);
}
