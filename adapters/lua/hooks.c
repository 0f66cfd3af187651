#include "hooks.h"

#include "allocator.h"
#include "attach.h"
#include "borrowing.h"
#include "calls.h"
#include "collector.h"
#include "coroutines.h"
#include "host.h"
#include "jumps.h"
#include "redis.h"
#include "sampler.h"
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

static _Atomic(lua_CFunction) original_sethook, original_gethook;

static void shared_hook(lua_State *L, lua_Debug *event);

static bool is_exclusive(lua_Hook hook) {
    return !hook || hook == vml_direct_hook || hook == vml_general_hook;
}

bool vml_hooks_is_own(lua_Hook hook) { return hook && (is_exclusive(hook) || hook == shared_hook); }

/* Changes the adapter's own hook. A signal handler, such as that of Ctrl-C, may set another at any
 * instruction, and must not lose it. */
static void set_hook(const vml_state *state, lua_State *L, int mask) {
    lua_Hook hook = mask ? state->hook : NULL;
    if (!state->global) {
        lua_sethook(L, hook, mask & ~OWN_MARK, 1);
        return;
    }
    vm_thread *thread = vm_of(L);
    __typeof__(thread->hook_mask) old_mask = __atomic_load_n(&thread->hook_mask, __ATOMIC_SEQ_CST);
    lua_Hook old = __atomic_load_n(&thread->hook, __ATOMIC_SEQ_CST);
    if (!is_exclusive(old))
        return;
    thread->hook_period = thread->hook_countdown = 1;
    if (!SWAP_IF_SAME(thread->hook, old, hook) || !SWAP_IF_SAME(thread->hook_mask, old_mask, mask))
        return;
    if (mask & LUA_MASKCOUNT)
        vm_set_traps(L);
}

void vml_hooks_arm(vml_state *state, lua_State *L) {
    VML_STORE(state->fast, NULL);
    if (!VML_LOAD(state->hook_lent) && is_exclusive(lua_gethook(L)) &&
        !(state->global && vml_is_near_stack_limit(L)))
        set_hook(state, L, state->hook_mask | ARMED | OWN_MARK);
}

void vml_hooks_insist(vml_state *state, lua_State *L) {
    lua_Hook hook = lua_gethook(L);
    if (is_exclusive(hook))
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
        (SWAP_IF_SAME(thread->hook, seen, state->hook) || is_exclusive(seen)))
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

static void report_lost_hook(const vml_state *state) {
    vms_loss(state->recording, "stretches in which the program had removed the profiler's hook", 1);
}

/* Samples from the structs need none, and then the program's hooks are left alone. */
static bool needs_hook(const vml_state *state) {
    return state->hook_mask || !state->global || state->collector.timed;
}

/* Between its calls, a host may do as it likes with the hook. */
static bool is_idle(const vml_state *state) {
    return state->is_called_by_host && VML_LOAD(state->announced_count) <= 1 &&
           !vm_has_frames(state->main);
}

void vml_hooks_check(vml_state *state, vms_duration elapsed) {
    if (!needs_hook(state) || is_idle(state) || VML_LOAD(state->hook_lent) ||
        VML_LOAD(state->parked) || pthread_mutex_trylock(&state->coroutine_lock) != 0)
        return;
    lua_Hook hook = lua_gethook(VML_LOAD(state->running));
    bool is_steady = !is_idle(state) && hook == lua_gethook(VML_LOAD(state->running));
    pthread_mutex_unlock(&state->coroutine_lock);
    if (!is_steady)
        return;
    /* Ctrl-C sets a hook for a moment, which then removes itself and the adapter's with it. */
    if (is_exclusive(hook) || hook == shared_hook)
        state->foreign_ticks = 0;
    else if (elapsed.cpu_ns && ++state->foreign_ticks == CONFLICT_TICKS)
        report_conflict(state);
    if (!hook && state->hook_mask && !VML_LOAD(state->parked)) {
        VML_STORE(state->hook_lost, true);
        arm_remotely(state);
    }
}

/* A coroutine with no entry has inherited its creator's hook. */
static vml_guest guest_of(const vml_state *state, lua_State *L) {
    if (lua_gethook(L) != shared_hook)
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
    lua_sethook(L, shared_hook,
                guest.mask | state->hook_mask | (!state->global ? ARMED : CALL_AND_RETURN),
                guest.mask & LUA_MASKCOUNT ? guest.count : POLL_PERIOD);
}

void vml_hooks_take(vml_state *state, lua_State *L) {
    vml_give_hook_back(L);
    lua_Hook hook = lua_gethook(L);
    if (is_exclusive(hook)) {
        vml_hooks_forget(state, L);
        if (state->hook_mask & LUA_MASKLINE) /* Every frame must hear of it. */
            lua_sethook(L, state->hook, state->hook_mask, 1);
        else
            set_hook(state, L, state->hook_mask);
    } else if (hook != shared_hook && (needs_hook(state) || VML_LOAD(state->forked))) {
        share_with(state, L, (vml_guest){hook, lua_gethookmask(L), lua_gethookcount(L)});
    }
}

void vml_hooks_retake(vml_state *state, lua_State *L) {
    lua_Hook hook = lua_gethook(L);
    if (needs_hook(state) && hook != shared_hook &&
        (hook ? !is_exclusive(hook) : state->hook_mask) && !VML_LOAD(state->hook_lent) &&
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
    return lua_gethook(L) == shared_hook ? guest_of(state, L).mask : lua_gethookmask(L);
}

static void release(vml_state *state, lua_State *L) {
    vml_guest guest = guest_of(state, L);
    if (guest.hook)
        lua_sethook(L, guest.hook, guest.mask, guest.count);
    else if (is_exclusive(lua_gethook(L)))
        set_hook(state, L, 0);
}

static void park(vml_state *state, lua_State *L) {
    VML_STORE(state->fast, NULL);
    VML_STORE(state->parked, L);
    state->follows_blocks = true;
    release(state, L);
    if (state->hook_mask)
        vms_loss(state->recording, "visits to Lua's stack limit, where calls are not counted", 1);
}

void vml_hooks_end_parking(vml_state *state) {
    VML_STORE(state->parked, NULL);
    vml_allocator_relax(state);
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
    each_coroutine(state, L, needs_hook(state), vml_hooks_take);
}

void vml_hooks_choose(vml_state *state) {
    bool is_awake = !VML_LOAD(state->is_resting);
    state->calls = is_awake && vms_records(state->recording, VMS_RECORD_CALLS);
    state->types = is_awake && vms_records(state->recording, VMS_RECORD_TYPES);
    int mask = state->calls ? CALL_AND_RETURN : state->types ? LUA_MASKCALL : 0;
    VML_STORE(state->hook_mask, mask | (is_awake && vml_jumps_wanted(state) ? LUA_MASKLINE : 0));
}

/* Other coroutines drop the hook at their next event. */
void vml_hooks_rest(vml_state *state, vml_frame innermost, bool rests) {
    if (!state->can_rest || rests == VML_LOAD(state->is_resting))
        return;
    vml_coroutines_switch(state, innermost.L);
    state->is_resting = rests;
    vml_hooks_choose(state);
    VML_STORE(state->fast, NULL);
    VML_STORE(state->hook_lost, false);
    state->last_traced = NULL;
    state->marks.count = 0;
    vml_allocator_relax(state);
    if (rests) {
        vml_tasks_drop_innermost_frames(&state->tasks);
        if (is_exclusive(lua_gethook(innermost.L)))
            set_hook(state, innermost.L, 0);
    } else if (state->hook_mask) {
        if (state->calls)
            vml_calls_rebuild(state, innermost);
        vml_hooks_take_all(state, innermost.L);
    }
    /* Another thread may have resumed just now, and have found the hooks still on. */
    if (rests)
        vml_hooks_announce_pause(state);
}

static bool release_guest(void *state, vms_map_entry *entry) {
    release(state, (lua_State *)entry->key);
    return true;
}

void vml_hooks_release_all(vml_state *state, lua_State *L) {
    if (needs_hook(state) && !state->is_called_by_host && !is_exclusive(lua_gethook(L)) &&
        lua_gethook(L) != shared_hook)
        report_conflict(state);
    if (VML_LOAD(state->hook_lost))
        report_lost_hook(state);
    VML_STORE(state->hook_lent, true);
    vms_map_visit(&state->guests, release_guest, state);
    /* The search is slow, and only a coroutine that has inherited a guest needs it. */
    each_coroutine(state, L, state->last_guest.hook != NULL, release);
}

static void observe_arguments(vml_state *state, lua_State *L, lua_Debug *event) {
    vml_frame frame = {L, (uintptr_t)event->i_ci, 0};
    vms_fn fn = vml_frame_is_script(state, frame) ? vml_frame_fn(state, frame, VML_IN_HOOK) : 0;
    if (!fn)
        return;
    state->muted = true;
    vml_arguments_observe(&state->arguments, L, event, fn);
    state->muted = false;
}

/* Frames may have come and gone unseen, so their tokens prove nothing. */
static void recover(vml_state *state) {
    VML_STORE(state->hook_lost, false);
    report_lost_hook(state);
    vms_unwind_to(state->thread, VMS_FRAME_BASE);
}

static void answer_summons(vml_state *state, lua_State *L, const lua_Debug *event) {
    state->is_summoned = state->has_heard_summons = false;
    vml_allocator_relax(state);
    vml_sampler_note_stack(state);
    if (!state->can_rest)
        return;
    vml_frame frame = vml_innermost(state, L);
    vml_hooks_rest(state, event->event == LUA_HOOKCALL ? vml_caller(state, frame) : frame,
                   vms_hooks_may_rest(state->recording));
}

/* False if the state has left the recording, and is gone. */
static bool handle(vml_state *state, lua_State *L, lua_Debug *event) {
    bool plain = state->calls && !state->types && !state->traces && state->thread;
    VML_STORE(state->fast, plain ? L : NULL);
    atomic_signal_fence(memory_order_seq_cst);
    if (VML_LOAD(state->is_summoned))
        answer_summons(state, L, event);
    if (state->group && state->group->is_dismissed) {
        vml_attach_leave(L, event);
        return false;
    }
    vml_host_notice_fork(state);
    if (VML_LOAD(state->collector.due))
        vml_collector_between_steps(state);
    if (state->follows_switches && L != VML_LOAD(state->running))
        vml_coroutines_switch(state, L);
    if (L == VML_LOAD(state->parked))
        vml_hooks_unpark(state);
    if (VML_LOAD(state->hook_lost))
        recover(state);
    if (VML_LOAD(state->sampler.is_deferred))
        vml_sampler_submit(state, L, event);
    if (VML_LOAD(state->sampler.wants_names))
        vml_redis_name_frames(state, L);
    if (VML_LOAD(state->namer.wants_owner) && vms_now_ns() >= VML_LOAD(state->next_scan_ns))
        vml_frames_rename(state, L);
    if (state->calls)
        vml_calls_event(state, L, event);
    if (state->hook_mask & LUA_MASKLINE)
        vml_jumps_event(state, L, event);
    if (state->types && vml_is_call(event))
        observe_arguments(state, L, event);
    if (vms_calibration_due(state->thread))
        vml_host_calibrate(state);
    if (state->global && vml_is_near_stack_limit(L))
        park(state, L);
    else if (!needs_hook(state) && lua_gethook(L) == shared_hook)
        release(state, L);
    return true;
}

void vml_hooks_borrowed(lua_State *L, lua_Debug *event) {
    vml_state *state = vml_state_of(L);
    if (state)
        handle(state, L, event);
    else
        vml_attach_adopt(L, event);
}

void vml_general_hook(lua_State *L, lua_Debug *event) {
    vml_state *state = vml_state_of(L);
    if (!state) {
        lua_sethook(L, NULL, 0, 0);
        return;
    }
    if (lua_gethookmask(L) != state->hook_mask && is_exclusive(lua_gethook(L)))
        set_hook(state, L, state->hook_mask);
    handle(state, L, event);
}

/* The guest goes last, since it may raise an error or yield. */
static void shared_hook(lua_State *L, lua_Debug *event) {
    vml_state *state = vml_state_of(L);
    if (!state) {
        lua_sethook(L, NULL, 0, 0);
        return;
    }
    vml_guest guest = guest_of(state, L);
    bool is_recorded = handle(state, L, event);
    if (!(guest.mask & vml_mask_of(event)))
        return;
    guest.hook(L, event);
    /* HAProxy's hook sets itself again. */
    if (is_recorded && lua_gethook(L) == guest.hook && (state = vml_state_of(L)))
        vml_hooks_retake(state, L);
}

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
    if (!state || (!is_exclusive(lua_gethook(target)) && lua_gethook(target) != shared_hook))
        return original_gethook(L);
    pthread_mutex_lock(&state->coroutine_lock);
    VML_STORE(state->hook_lent, true);
    pthread_mutex_unlock(&state->coroutine_lock);
    release(state, target);
    int results = original_gethook(L);
    /* A finaliser may have stopped the recording. */
    if (!(state = vml_state_of(L)))
        return results;
    if (target != VML_LOAD(state->parked))
        vml_hooks_take(state, target);
    VML_STORE(state->hook_lent, false);
    return results;
}

void vml_hooks_open(lua_State *L) {
    vml_wrap(&original_sethook, L, "debug", "sethook", sethook_beside_adapter);
    vml_wrap(&original_gethook, L, "debug", "gethook", gethook_without_adapter);
}
