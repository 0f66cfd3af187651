#include "threads.h"

#include <pthread.h>

#include "cycles.h"
#include "exits.h"
#include "safepoint.h"

enum { NS_PER_BINDING = 20000000, FREE_BINDINGS = 32 };

_Thread_local vmj_seat vmj_own_seat;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static vmj_state *if_still_here(vmj_state *state) {
    return state && state->binding.seat == &vmj_own_seat ? state : NULL;
}

/* A state that can run unnoticed must stay bound, and so must one whose calls take the time. */
static bool can_rest(const vmj_state *state) {
    return state->binding.is_announced && !(state->features & VMS_RECORD_CALLS);
}

static bool spend_binding(void) {
    uint64_t now = vms_now_ns(), *until = &vmj_own_seat.spent_until_ns;
    if (*until > now + (uint64_t)FREE_BINDINGS * NS_PER_BINDING)
        return false;
    *until = (*until > now ? *until : now) + NS_PER_BINDING;
    return true;
}

static void leave_host(vmj_state *state) {
    vmj_state *host = state->binding.host;
    if (host && host->binding.guest == state->global)
        host->binding.guest = NULL;
    state->binding.host = NULL;
}

static void bind(vmj_state *state, bool is_bound) {
    state->binding.guest = NULL;
    state->binding.is_bound = is_bound;
    vms_thread_bind(state->thread, is_bound ? VMS_OS_THREAD_SELF : VMS_OS_THREAD_NONE);
}

static void become_guest(vmj_state *state, vmj_state *host) {
    static _Atomic(vms_recording *) told;
    if (state->binding.is_bound)
        bind(state, false);
    state->binding.host = host;
    host->binding.guest = state->global;
    if (atomic_exchange(&told, state->recording) != state->recording)
        vms_note(state->recording, VMS_RECORD_SAMPLES,
                 "Lua states took quick turns on one OS thread. Functions have their own time, but "
                 "some of it is under the other state's thread, and outside its region.");
}

static void take_seat(vmj_state *state) {
    vmj_state *bound = if_still_here(vmj_own_seat.bound);
    bound = bound && bound->binding.is_bound ? bound : NULL;
    leave_host(state);
    if (bound == state) {
        state->binding.guest = NULL;
        return;
    }
    if (bound && can_rest(bound)) {
        if (can_rest(state) && !spend_binding()) {
            become_guest(state, bound);
            return;
        }
        bind(bound, false);
    }
    bind(state, true);
    vmj_own_seat.bound = state;
    vmj_cycles_restart_clock(state);
}

static void revive_in_child(vmj_state *state) {
    state->binding.is_forked = false;
    if (state->features & VMS_RECORD_JIT)
        vmj_exits_start(state); /* What is held back is the parent's to report. */
    vms_service_start(state->recording);
    /* One that was not bound at the fork joins the child's recording at its first probe. */
    if (!state->binding.is_bound)
        vms_locate(state->thread, NULL, 0);
    vmj_cycles_restart_clock(state);
}

const vmj_global *vmj_threads_move(vmj_state *state) {
    if (!state->thread)
        return NULL;
    if (state->binding.is_forked)
        revive_in_child(state);
    pthread_mutex_lock(&lock);
    const vmj_state *last = if_still_here(vmj_own_seat.last);
    bool is_nested =
        last && last != state && (last->global->main->c_frame || last->turns.chain.length > 1);
    const vmj_global *outer = is_nested ? last->global : NULL;
    take_seat(state);
    vmj_own_seat.last = state;
    state->binding.at_home_in = state->binding.seat = &vmj_own_seat;
    pthread_mutex_unlock(&lock);
    return outer;
}

void vmj_threads_return_to(const vmj_global *outer) {
    vmj_state *state = outer ? vmj_state_at(outer) : NULL;
    if (state)
        vmj_threads_follow(state);
}

void vmj_threads_tick(vmj_state *state) {
    if (state->binding.host)
        state->binding.at_home_in = NULL;
}

/* A child that only calls exec should leave no trace, so it waits for its first instruction. The
 * lock's holder may be a thread that the child does not have. */
static void restart_in_child(void) {
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (const struct vmj_slot *slot = vmj_slots; slot < vmj_slots + VMJ_MAX_STATES; slot++) {
        vmj_state *state = slot->global ? slot->state : NULL;
        if (!state || state->binding.is_forked)
            continue;
        state->binding.is_forked = true;
        state->binding.at_home_in = NULL;
        if (if_still_here(state))
            vmj_safepoint_request(state, vmj_threads_follow);
        else
            state->binding.is_bound = false;
    }
}

static void watch_forks(void) { pthread_atfork(NULL, NULL, restart_in_child); }

const vmj_global *vmj_threads_start(vmj_state *state) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    return vmj_threads_move(state);
}

void vmj_threads_stop(vmj_state *state) {
    vmj_safepoint_cancel(state);
    pthread_mutex_lock(&lock);
    leave_host(state);
    state->binding.at_home_in = state->binding.seat = NULL;
    pthread_mutex_unlock(&lock);
}
