#include "host.h"

#include "allocator.h"
#include "calibration.h"
#include "collector.h"
#include "hooks.h"
#include "sampler.h"
#include "trial.h"
#include "walk.h"

#include <unistd.h>

enum { MAX_STATES = 65536 };

/* Guards the rest. The recorder's calls wait for on_tick, so on_tick must not wait for this. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static vms_recording *shared;
static unsigned members;
static ptrdiff_t heap_bytes;

/* A state's thread has one of these as its data, so that a signal handler finds it with no lock. */
static _Atomic(vml_state *) slots[MAX_STATES];
static size_t slots_used;

static _Thread_local vml_state *calibrating;

static void report_heap(vml_state *state, ptrdiff_t bytes) {
    heap_bytes += bytes - state->reported_heap_bytes;
    state->reported_heap_bytes = bytes;
    if (heap_bytes > 0)
        vms_heap_size(state->recording, (uint64_t)heap_bytes);
}

static ptrdiff_t heap_of(const vml_state *state) {
    return state->global ? vm_heap_bytes(state->global) : VML_LOAD(state->heap_bytes);
}

/* NULL for a thread that the host has begun for itself, whose data may be anything. */
static vml_state *state_of_thread(const vms_thread *thread) {
    uintptr_t offset = (uintptr_t)vms_thread_data(thread) - (uintptr_t)slots;
    return offset < sizeof slots ? atomic_load(&slots[offset / sizeof *slots]) : NULL;
}

static void on_tick(void *context, vms_thread *thread, vms_duration elapsed) {
    (void)context;
    if (pthread_mutex_trylock(&lock) != 0)
        return;
    vml_state *state = state_of_thread(thread);
    if (state && state->ticks) {
        vml_collector_tick(state);
        vml_hooks_check(state, elapsed);
        report_heap(state, heap_of(state));
    }
    pthread_mutex_unlock(&lock);
}

static bool walk_stack(void *context, vms_thread *thread, vms_walk *walk) {
    (void)context;
    vml_state *state = state_of_thread(thread);
    return !state || vml_sampler_walk(state, walk);
}

static bool name_stack(void *context, vms_thread *thread, vms_naming *naming) {
    (void)context;
    vml_state *state = state_of_thread(thread);
    naming->stack_depth = 0;
    if (state)
        vml_namer_stack(&state->namer, &state->natives, naming);
    return true;
}

/* A state may have moved to another OS thread unannounced, so only a walk may read its stack. */
static vms_block_verdict on_block(void *context, vms_thread *thread, vms_block *block) {
    (void)context, (void)block;
    const vml_state *state = state_of_thread(thread);
    if (state && state->muted)
        return VMS_BLOCK_IGNORE;
    return state && (!state->global || vm_innermost(state->main)) ? VMS_BLOCK_WALK
                                                                  : VMS_BLOCK_ELSEWHERE;
}

static bool calibration_loop(void *context, vms_thread *probe, vms_cost cost, uint32_t count) {
    (void)context;
    return calibrating && vml_calibration_loop(calibrating, probe, cost, count);
}

void vml_host_calibrate(vml_state *state) {
    calibrating = state;
    vms_blocks_mute();
    vms_calibrate(state->thread);
    vms_blocks_unmute();
    calibrating = NULL;
}

static void before_fork(void) { pthread_mutex_lock(&lock); }
static void after_fork(void) { pthread_mutex_unlock(&lock); }

/* Threads and timers are started from the hook, so that a fork for exec starts none. */
static void wake_in_child(vml_state *state) {
    lua_State *L = vml_walk_to_running(state);
    state->os_thread = gettid();
    VML_STORE(state->forked, true);
    vml_hooks_take(state, L);
    vml_hooks_arm(state, L);
}

static void after_fork_in_child(void) {
    members = 0;
    for (size_t i = 0; i < slots_used; i++) {
        vml_state *state = slots[i];
        if (state && pthread_equal(state->owner, pthread_self())) {
            wake_in_child(state);
            members++;
        } else if (state) {
            slots[i] = NULL;
        }
    }
    after_fork();
}

void vml_host_restart_in_child(vml_state *state) {
    VML_STORE(state->forked, false);
    vms_service_start(state->recording);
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
        shared = *recording;
        members = 0;
    }
    return status;
}

vms_status vml_host_join(const vml_start *start, vms_recording **recording) {
    vml_trial_run();
    pthread_mutex_lock(&lock);
    vms_status status = VMS_OK;
    *recording = start->may_join ? vms_active() : NULL;
    if (!*recording || *recording != shared) {
        vms_release(*recording);
        status = start_recording(start, recording);
    }
    members += status == VMS_OK;
    pthread_mutex_unlock(&lock);
    return status;
}

vms_status vml_host_leave(vms_recording *recording) {
    pthread_mutex_lock(&lock);
    vms_status status = VMS_OK;
    if (recording == shared && --members == 0) {
        shared = NULL;
        status = vms_stop(recording);
    }
    pthread_mutex_unlock(&lock);
    return status;
}

void vml_host_add(vml_state *state, const char *name) {
    pthread_mutex_lock(&lock);
    size_t slot = 0;
    while (slot < slots_used && slots[slot])
        slot++;
    if (slot < MAX_STATES) {
        slots_used += slot == slots_used;
        slots[slot] = state;
        report_heap(state, heap_of(state));
    }
    pthread_mutex_unlock(&lock);
    state->slot = slot;
    state->os_thread = gettid();
    if (slot < MAX_STATES)
        state->thread = vms_thread_begin(state->recording, name, 0, (void *)&slots[slot]);
    else
        vms_loss(state->recording, "Lua states beyond 65,536 at once", 1);
}

void vml_host_tick(vml_state *state, bool ticks) {
    pthread_mutex_lock(&lock);
    state->ticks = ticks;
    pthread_mutex_unlock(&lock);
}

void vml_host_bind(vml_state *state) {
    static _Thread_local int own_id;
    if (VML_LOAD(state->forked))
        vml_host_restart_in_child(state);
    /* A new thread can have the pthread_t of one that has ended. */
    if (own_id == state->os_thread || (own_id = gettid()) == state->os_thread)
        return;
    state->os_thread = own_id;
    state->owner = pthread_self();
    vms_thread_bind(state->thread, VMS_OS_THREAD_SELF);
}

void vml_host_remove(vml_state *state) {
    vms_thread_end(state->thread);
    state->thread = NULL;
    if (state->slot == MAX_STATES)
        return;
    pthread_mutex_lock(&lock);
    if (slots[state->slot] == state)
        slots[state->slot] = NULL;
    report_heap(state, heap_of(state));
    heap_bytes -= state->reported_heap_bytes;
    pthread_mutex_unlock(&lock);
}
