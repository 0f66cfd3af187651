#include "sampler.h"

#include "../common/os_thread.h"
#include "collector.h"
#include "frames.h"
#include "hooks.h"

#include <unistd.h>

enum {
    MAX_DEPTH = 200000,
    KERNEL_TICK_NS = 4000000,
    SLOW_DEPTH = 1000,
    MOST_NS_PER_FRAME = 100,
    REST_FACTOR = 4 /* After a slow sample, the program runs this many times as long. */
};

/* False if no sample is wanted now. */
static bool count_hit(vml_state *state) {
    vml_sampler *sampler = &state->sampler;
    uint64_t rest_until = VML_LOAD(sampler->rest_until_ns);
    VML_STORE(sampler->unsignalled_ns, 0);
    if (vms_is_paused(state->recording) || (rest_until && vms_now_ns() < rest_until))
        return false;
    if (vml_collector_in_step(state))
        atomic_fetch_add(&sampler->collector_hits, 1);
    atomic_fetch_add(&sampler->hits, 1);
    return true;
}

/* From 5.4, a function that ends in a tail call may be gone before the hook runs. The frame may be
 * half written here, so its function is copied and not followed. */
static void note_interrupted(vml_state *state) {
    const vm_thread *thread = vm_of(VML_LOAD(state->running));
    const vm_call *call = thread->call;
    uintptr_t function = (uintptr_t)call->function;
    if (function >= (uintptr_t)thread->stack && function < (uintptr_t)thread->stack_end)
        state->sampler.interrupted =
            (vml_interrupted){call, *call->function, vm_gc_epoch(state->global)};
}

/* The interrupted function, if `event` is the tail call that has taken its frame; or 0. It was on
 * the stack, so it is alive unless the collector has run since. */
static vms_fn replaced_fn(vml_state *state, const lua_Debug *event) {
    vml_interrupted found = state->sampler.interrupted;
    state->sampler.interrupted.call = NULL;
    bool replaced = event->event > LUA_HOOKCOUNT &&
                    (uintptr_t)found.call == (uintptr_t)event->i_ci && found.call &&
                    found.gc_epoch == vm_gc_epoch(state->global) && vm_is_script(&found.function);
    return replaced ? vml_script_value_fn(state, &found.function) : 0;
}

static void on_signal(void *context, vms_thread *thread, uintptr_t address) {
    (void)thread;
    (void)address;
    vml_state *state = context;
    if (!count_hit(state))
        return;
    VML_STORE(state->sampler.signalled, true);
    state->sampler.interrupted.call = NULL;
    if (vml_hooks_arm(state) && LUA_VERSION_NUM >= 504 && state->global)
        note_interrupted(state);
}

static uint64_t interval_ns(const vml_state *state) {
    return 1000000000 / vms_setting_of(state->recording, VMS_SETTING_RATE);
}

/* The kernel checks CPU timers only if its own tick finds the thread running, which on a busy
 * machine may not happen for a long time. The program may also have blocked the signal. */
static void stand_in_for_signal(vml_state *state, vms_duration elapsed) {
    uint64_t waited = atomic_fetch_add(&state->sampler.unsignalled_ns, elapsed.cpu_ns);
    if (state->global && waited > interval_ns(state) + KERNEL_TICK_NS && count_hit(state))
        vml_hooks_arm_remotely(state);
}

void vml_sampler_start(vml_state *state) {
    VML_STORE(state->sampler.os_thread, gettid());
    VML_STORE(state->sampler.blocked_ns, 0);
    VML_STORE(state->sampler.tick_due_ns, 0);
    state->sampler.last_ns = vms_now_ns();
    if (vms_interrupts_start(state->thread, on_signal, state) != VMS_OK)
        vms_note(state->recording, VMS_RECORD_SAMPLES, vms_error());
}

static bool is_asleep(int os_thread, vms_duration elapsed) {
    os_thread_state found = os_thread_state_of(os_thread);
    return found == OS_THREAD_UNKNOWN ? elapsed.cpu_ns < elapsed.wall_ns / 2
                                      : found == OS_THREAD_ASLEEP;
}

/* Ticks that are overdue, because the disk or the scheduler holds the service thread up, would have
 * found the same wait as the last one. Its end or the next tick counts them, whichever is first. */
static uint64_t take_overdue_ns(vml_sampler *sampler, uint64_t now) {
    uint64_t due = atomic_exchange(&sampler->tick_due_ns, 0);
    return due && now > due ? now - due : 0;
}

/* The whole tick counts as blocked or not. That is right on average, however short the waits. */
void vml_sampler_tick(vml_state *state, vms_duration elapsed) {
    vml_sampler *sampler = &state->sampler;
    if (elapsed.cpu_ns >= elapsed.wall_ns - elapsed.wall_ns / 16)
        sampler->was_blocked = false;
    else if (elapsed.cpu_ns || !sampler->was_blocked)
        sampler->was_blocked = is_asleep(VML_LOAD(sampler->os_thread), elapsed);
    uint64_t now = vms_now_ns(), overdue = take_overdue_ns(sampler, now);
    if (sampler->was_blocked) {
        VML_STORE(sampler->tick_due_ns, now + 2 * interval_ns(state));
        atomic_fetch_add(&sampler->blocked_ns, elapsed.wall_ns);
        vml_hooks_arm_remotely(state);
    } else {
        if (overdue > elapsed.cpu_ns)
            atomic_fetch_add(&sampler->blocked_ns, overdue - elapsed.cpu_ns);
        stand_in_for_signal(state, elapsed);
    }
}

/* Blocked time belongs to the C function that is returning. At any other event that call has been
 * missed, and the time must not go to whatever runs now. */
static void charge_blocked(vml_state *state, size_t depth, bool call_is_known, uint64_t now) {
    uint64_t overdue = take_overdue_ns(&state->sampler, now);
    vms_duration limit = {overdue + atomic_exchange(&state->sampler.blocked_ns, 0), 0};
    if (limit.wall_ns && call_is_known)
        vms_sample(state->thread, state->locations + 1, depth, &limit);
    else if (limit.wall_ns)
        vms_sample(state->thread, &(vms_location){.fn = VMS_FN_UNSAMPLED}, 1, &limit);
}

/* A long C call gives one sample for many signals, of which only some found the collector. */
static void charge_running(vml_state *state, size_t depth, uint64_t elapsed_ns, bool has_line) {
    unsigned hits = atomic_exchange(&state->sampler.hits, 0);
    unsigned collecting = atomic_exchange(&state->sampler.collector_hits, 0);
    /* The stand-in waits for a call or a return, so it finds the function but not the line. */
    if (!atomic_exchange(&state->sampler.signalled, false) || !has_line)
        for (size_t i = 1; i <= depth; i++)
            state->locations[i].line = 0;
    if (hits && collecting && !state->calls) {
        uint64_t share = elapsed_ns / hits * collecting;
        state->locations[0] = (vms_location){.fn = VMS_FN_GC};
        vms_sample(state->thread, state->locations, depth + 1,
                   collecting < hits ? &(vms_duration){share, share} : NULL);
    }
    if (hits > collecting)
        vms_sample(state->thread, state->locations + 1, depth, NULL);
}

void vml_sampler_take(vml_state *state, lua_State *L, const lua_Debug *event) {
    vml_sampler *sampler = &state->sampler;
    uint64_t start = vms_now_ns();
    vml_frame frame = vml_innermost(state, L);
    bool leaves_c = state->global && event->event == LUA_HOOKRET && frame.token &&
                    !vml_frame_is_script(state, frame);
    vms_fn replaced = replaced_fn(state, event);
    /* A function that is being entered has not run yet. */
    if (vml_is_call(event))
        frame = vml_caller(state, frame);
    size_t depth = vml_frames_capture(state, frame, MAX_DEPTH, VML_IN_HOOK);
    if (!state->locations)
        return;
    charge_blocked(state, depth, leaves_c, start);
    if (replaced)
        depth = vml_frames_prepend(state, depth, replaced);
    charge_running(state, depth, start - sampler->last_ns, !replaced);
    if (state->natives.wants_scan)
        vml_state_scan_natives(state, L);

    sampler->last_ns = vms_now_ns();
    /* Time spent waiting for a core is not the sample's cost. */
    uint64_t cost = sampler->last_ns - start, most = (uint64_t)depth * MOST_NS_PER_FRAME;
    cost = cost < most ? cost : most;
    bool slow = depth >= SLOW_DEPTH;
    VML_STORE(sampler->rest_until_ns, slow ? sampler->last_ns + REST_FACTOR * cost : 0);
}
