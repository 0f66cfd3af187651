#include "host.h"

#include "allocator.h"
#include "calibration.h"
#include "collector.h"
#include "hooks.h"
#include "roster.h"
#include "runners.h"
#include "sampler.h"
#include "trial.h"
#include "walk.h"

#include <errno.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static vml_group *current; /* Under the lock. */

static _Thread_local vml_state *calibrating;

static void report_heap(vml_state *state) {
    ptrdiff_t bytes = state->global ? vm_heap_bytes(state->global) : VML_LOAD(state->heap_bytes);
    ptrdiff_t growth = bytes - state->reported_heap_bytes;
    ptrdiff_t total = atomic_fetch_add(&state->group->heap_bytes, growth) + growth;
    state->reported_heap_bytes = bytes;
    if (total > 0)
        vms_heap_size(state->recording, (uint64_t)total);
}

/* Any runner looks after a state whose own has ended. */
static void on_tick(void *context, vms_thread *thread, vms_duration elapsed) {
    (void)context;
    const vml_runner *runner = vml_runner_of(thread);
    size_t slot = 0;
    vml_roster_begin_visit();
    for (vml_state *state; runner && (state = vml_roster_next(&slot));) {
        if (!state->ticks || state->recording != runner->recording ||
            (VML_LOAD(state->runner) != runner && VML_LOAD(state->runs_on)))
            continue;
        vml_collector_tick(state);
        vml_hooks_check(state, elapsed);
        report_heap(state);
        if (vml_sampler_has_lost(state) || VML_LOAD(state->is_resting))
            vml_hooks_summon(state);
    }
    vml_roster_end_visit();
}

static void on_flush(void *context) {
    (void)context;
    size_t slot = 0;
    vml_roster_begin_visit();
    for (vml_state *state; (state = vml_roster_next(&slot));)
        if (state->ticks)
            vml_hooks_announce_pause(state);
    vml_roster_end_visit();
}

static void on_pause(void *context, bool paused) {
    (void)paused;
    on_flush(context);
}

static bool walk_stack(void *context, vms_thread *thread, vms_walk *walk) {
    (void)context;
    vml_runner *runner = vml_runner_of(thread);
    vml_roster_begin_visit();
    bool made_sense = !runner || vml_sampler_walk(runner, walk);
    vml_roster_end_visit();
    return made_sense;
}

static bool name_stack(void *context, vms_thread *thread, vms_naming *naming) {
    (void)context, (void)thread;
    vml_roster_begin_visit();
    bool is_named = vml_sampler_name(naming);
    vml_roster_end_visit();
    return is_named;
}

/* A state may have moved to another OS thread unannounced, so only a walk may read its stack. */
static vms_block_verdict on_block(void *context, vms_thread *thread, vms_block *block) {
    (void)context, (void)block;
    const vml_runner *runner = vml_runner_of(thread);
    vms_block_verdict verdict =
        runner && !runner->is_private ? VMS_BLOCK_WALK : VMS_BLOCK_ELSEWHERE;
    size_t slot = 0;
    vml_roster_begin_visit();
    for (const vml_state *state; runner && (state = vml_roster_next(&slot));) {
        if (VML_LOAD(state->runner) != runner || verdict == VMS_BLOCK_IGNORE)
            continue;
        if (state->muted)
            verdict = VMS_BLOCK_IGNORE;
        else if (!state->global || vm_has_frames(state->main))
            verdict = VMS_BLOCK_WALK;
    }
    vml_roster_end_visit();
    return verdict;
}

static bool calibration_loop(void *context, vms_thread *trial, vms_cost cost, uint32_t count) {
    (void)context;
    return calibrating && vml_calibration_loop(calibrating, trial, cost, count);
}

void vml_host_calibrate(vml_state *state) {
    calibrating = state;
    vms_blocks_mute();
    vms_calibrate(state->thread);
    vms_blocks_unmute();
    calibrating = NULL;
}

static void before_fork(void) {
    pthread_mutex_lock(&lock);
    vml_runners_before_fork();
}

static void after_fork(void) {
    vml_runners_after_fork(false);
    pthread_mutex_unlock(&lock);
}

/* Threads and timers are started from the hook, so that a fork for exec starts none. */
static void wake_in_child(vml_state *state) {
    lua_State *L = vml_walk_to_running(state);
    VML_STORE(state->forked, true);
    vml_hooks_take(state, L);
    vml_hooks_arm(state, L);
}

/* A state that another thread was running is left as it is, and the child cannot use it. */
static void after_fork_in_child(void) {
    vml_roster_forget_visitors();
    size_t slot = 0;
    for (vml_state *state; (state = vml_roster_next(&slot));) {
        bool is_own = VML_LOAD(state->runs_on) == vml_this_thread();
        if (!is_own)
            VML_STORE(state->runs_on, NULL);
        if (is_own || (state->global && !state->has_private_runner &&
                       VML_LOAD(state->announced_count) <= 1 && !vm_has_frames(state->main))) {
            wake_in_child(state);
        } else {
            vml_roster_remove(state);
            state->group->absent_members++;
        }
    }
    vml_runners_after_fork(true);
    pthread_mutex_unlock(&lock);
}

/* This comes after the recorder's own registration, so that fork takes the locks in their order. */
static void watch_forks(void) { pthread_atfork(before_fork, after_fork, after_fork_in_child); }

static void describe_limits(vms_recording *recording) {
    vms_meta(recording, "library", "/usr/share/lua");
    vms_meta(recording, "library", "/usr/local/share/lua");
    vms_meta(recording, "lua.route", vml_facts.direct ? "structs" : "public API");
    if (!vml_facts.direct)
        vms_note(recording, 0,
                 "This Lua was recorded through its public API alone. Collection time stays in the "
                 "running function, allocations have no lines, and with samples they have no "
                 "stacks and blocked time is unsampled.");
    if (!vms_records(recording, VMS_RECORD_ALLOC))
        return;
    if (vml_facts.direct && !vml_origins_give_lines(&vml_facts.origins))
        vms_note(recording, VMS_RECORD_ALLOC,
                 "In this build of Lua, a table or a closure may be shown at an earlier line of "
                 "the function that made it.");
    if (!vml_allocator_knows_types())
        vms_note(recording, VMS_RECORD_ALLOC,
                 "This Lua does not reveal the types of blocks, so counts are of blocks and not of "
                 "objects.");
    if (vms_records(recording, VMS_RECORD_LIVE))
        vms_note(recording, VMS_RECORD_LIVE,
                 "Objects from before the recording, such as the standard library's, are in no "
                 "census. Garbage counts as live until Lua frees it.");
}

static vms_status start_recording(const vml_start *start, vms_recording **recording) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    vms_features collections = vml_facts.direct ? VMS_RECORD_GC : 0;
    vms_host host = {
        .size = sizeof host,
        .runtime = LUA_RELEASE,
        .supported = VMS_RECORD_CALLS | VMS_RECORD_SAMPLES | VMS_RECORD_ALLOC | VMS_RECORD_LIVE |
                     VMS_RECORD_TYPES | VMS_RECORD_TRACE | collections,
        .defaults = VMS_RECORD_SAMPLES,
        .flags = (start->injected ? VMS_HOST_INJECTED : 0) | (start->guest ? VMS_HOST_GUEST : 0) |
                 (collections ? VMS_HOST_GC_ESTIMATED : VMS_HOST_NO_AGES) |
                 (vml_allocator_knows_types() ? VMS_HOST_MUTABILITY : 0),
        .on_tick = on_tick,
        .on_pause = on_pause,
        .on_flush = on_flush,
        .calibration_loop = calibration_loop,
        .walk_stack = walk_stack,
        .name_stack = name_stack,
        .frame_size = sizeof(vml_walked),
        .interpreter_address = (uintptr_t)lua_gettop,
    };
    vms_status status = vms_start(&host, start->options, recording);
    if (status == VMS_OK) {
        pthread_once(&once, watch_forks);
        describe_limits(*recording);
        if (vml_records_blocks(start))
            vms_blocks_start(*recording,
                             &(vms_block_host){sizeof(vms_block_host), .on_block = on_block});
    }
    return status;
}

/* The `lua` command ends with its state, and the profile is better without the teardown. */
static bool may_make_more_states(const vml_start *start) {
    const char *name = program_invocation_short_name;
    bool is_command = strncmp(name, "lua", 3) == 0 && !name[3 + strspn(name + 3, "0123456789.-")];
    return start->adopted && !is_command;
}

/* Needs the lock, as does the next. */
static void end_group(vml_group *group) {
    vml_runners_end_all(group->recording);
    vms_release(group->recording);
    if (current == group)
        current = NULL;
    free(group);
}

static vms_status start_group(const vml_start *start) {
    vml_group *group = calloc(1, sizeof *group);
    vms_status status = group ? start_recording(start, &group->recording) : VMS_NO_MEMORY;
    if (status != VMS_OK) {
        free(group);
        return status;
    }
    if (current && !current->members)
        end_group(current);
    group->lingers = may_make_more_states(start);
    current = group;
    return VMS_OK;
}

static uintptr_t report_dead(void *context, uintptr_t pointer, vms_pointer_role role) {
    (void)context, (void)pointer, (void)role;
    return 0;
}

vms_status vml_host_join(const vml_start *start, vml_group **group) {
    vml_trial_run();
    pthread_mutex_lock(&lock);
    vms_recording *active = start->may_join ? vms_active() : NULL;
    bool joins = current && current->recording == active;
    vms_release(active);
    vms_status status = joins ? VMS_OK : start_group(start);
    if (status == VMS_OK) {
        *group = current;
        current->members++;
        if (current->has_stale_objects)
            vms_visit_pointers(current->recording, VMS_POINTER_OBJECT, report_dead, NULL);
        current->has_stale_objects = false;
    }
    pthread_mutex_unlock(&lock);
    return status;
}

vms_status vml_host_leave(vml_group *group, bool is_closing) {
    pthread_mutex_lock(&lock);
    vms_status status = VMS_OK;
    bool is_last = --group->members == 0;
    group->has_stale_objects = is_closing && group->members == group->is_held;
    bool lingers = is_closing && group->lingers && group == current && !group->is_dismissed;
    if (!lingers && group->members <= group->absent_members) {
        status = vms_stop(group->recording);
        if (is_last)
            end_group(group);
    }
    pthread_mutex_unlock(&lock);
    return status;
}

vms_status vml_host_hold(vml_group **group) {
    vml_start start = {.injected = true, .adopted = true, .may_join = true};
    vms_status status = vml_host_join(&start, group);
    pthread_mutex_lock(&lock);
    if (status == VMS_OK)
        (*group)->is_held = true;
    pthread_mutex_unlock(&lock);
    return status;
}

unsigned vml_host_count_states(const vml_group *group) {
    pthread_mutex_lock(&lock);
    unsigned count = group->members - group->is_held;
    pthread_mutex_unlock(&lock);
    return count;
}

void vml_host_add(vml_state *state, const vml_start *start) {
    report_heap(state);
    if (vml_roster_add(state))
        vml_runners_add(state, start->adopted ? NULL : start->thread_name,
                        start->may_join && !start->adopted);
    else
        vms_loss(state->recording, "Lua states beyond 65,536 at once", 1);
    vml_sampler_note_stack(state);
    state->is_sampled = true;
}

void vml_host_tick(vml_state *state, bool ticks) {
    state->ticks = ticks;
    if (!ticks)
        vml_roster_await_visitors();
}

void vml_host_remove(vml_state *state) {
    if (state->has_private_runner)
        vml_runners_remove(state);
    state->is_sampled = false;
    vml_roster_await_visitors();
    vms_samples_name(state->recording);
    vml_roster_remove(state);
    vml_runners_remove(state);
    report_heap(state);
    state->group->heap_bytes -= state->reported_heap_bytes;
}
