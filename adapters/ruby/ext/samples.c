#include "samples.h"

#include "../../common/os_thread.h"
#include "backlog.h"
#include "global_lock.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* CPU time after which a thread is read from outside. The program may have trapped the signal, and
 * on a busy machine a thread can do all its running between two of the kernel's ticks. */
enum { SIGNAL_OVERDUE_NS = 10 * 1000 * 1000 };

/* With calls recorded, a sample only has to find the running line. */
enum { LINE_DEPTH = 8 };

typedef struct sampler {
    /* The signal handler fills `mail` and sets `has_mail`. The service thread clears it. */
    atomic_bool has_signals, has_mail;
    snapshot *mail;

    /* Written by the thread itself. */
    atomic_int os_thread; /* 0 if it is not known. */
    atomic_bool in_phase;
    _Atomic int64_t phase_wall_ns, phase_cpu_ns;
    vms_duration phase_start;

    /* The rest belongs to the service thread. */
    vms_thread *probe;
    int64_t owed_wall_ns, owed_cpu_ns;
    /* Where the thread stands still: a waiting sample, or else a resolved stack, or neither. */
    uint64_t parked_ticket;
    vms_location *parked;
    size_t parked_depth;
} sampler;

static bool seen_compiled, seen_interpreted;
static snapshot *remote;
static vms_location resolved[SNAPSHOT_LOCATIONS];

void samples_thread_begin(thread *state) {
    if (!session_records(VMS_RECORD_SAMPLES))
        return;
    if (!remote)
        remote = malloc(snapshot_size(PLACE_DEPTH));
    state->sampler = remote ? calloc(1, sizeof *state->sampler) : NULL;
}

static void on_signal(void *context, vms_thread *probe, uintptr_t address) {
    (void)probe;
    thread *state = context;
    sampler *own = state->sampler;
    if (own->has_mail || own->in_phase)
        return;
    snapshot_take_interrupted(own->mail, thread_context(state));
    own->mail->address = address;
    if (rb_during_gc() && ruby_thread_has_gvl_p())
        own->mail->phase = VMS_FN_GC;
    own->has_mail = true;
}

static void unpark(sampler *own) {
    free(own->parked);
    own->parked = NULL;
    own->parked_ticket = 0;
}

void samples_thread_running(thread *state) {
    sampler *own = state->sampler;
    if (!own || session_records(VMS_RECORD_CALLS) || global_lock_threads_migrate())
        return;
    own->os_thread = gettid();
    if (!own->mail)
        own->mail = malloc(snapshot_size(PLACE_DEPTH));
    cache_lock();
    unpark(own);
    own->has_mail = false;
    own->owed_wall_ns = own->owed_cpu_ns = 0;
    cache_unlock();
    own->has_signals = own->mail && vms_interrupts_start(state->probe, on_signal, state) == VMS_OK;
}

void samples_thread_ending(thread *state) {
    if (!state->sampler)
        return;
    backlog_drain();
    cache_lock();
    backlog_drop(state->probe);
    state->ending = true;
    cache_unlock();
}

void samples_thread_ended(thread *state) {
    if (!state->sampler)
        return;
    free(state->sampler->mail);
    free(state->sampler->parked);
    free(state->sampler);
    state->sampler = NULL;
}

void samples_thread_bind(thread *state, int os_thread) {
    vms_thread_bind(state->probe, os_thread);
    if (state->sampler)
        state->sampler->os_thread = os_thread == VMS_OS_THREAD_SELF   ? gettid()
                                    : os_thread == VMS_OS_THREAD_NONE ? 0
                                                                      : os_thread;
}

static vms_duration clocks(void) {
    struct timespec cpu;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
    return (vms_duration){vms_now_ns(), cpu.tv_sec * UINT64_C(1000000000) + cpu.tv_nsec};
}

void samples_enter_phase(thread *state) {
    if (!state->sampler || session_records(VMS_RECORD_CALLS))
        return;
    state->sampler->in_phase = true;
    state->sampler->phase_start = clocks();
}

void samples_leave_phase(thread *state) {
    sampler *own = state->sampler;
    if (!own || !own->in_phase)
        return;
    vms_duration now = clocks();
    if (!vms_is_paused(session.recording)) {
        own->phase_wall_ns += now.wall_ns - own->phase_start.wall_ns;
        own->phase_cpu_ns += now.cpu_ns - own->phase_start.cpu_ns;
    }
    own->in_phase = false;
}

bool samples_were_all_compiled(void) {
    bool all = seen_compiled && !seen_interpreted;
    seen_compiled = seen_interpreted = false;
    return all;
}

static void note_tier(const snapshot *taken) {
    size_t at = 0;
    while (at < taken->depth && taken->frames[at].kind == VM_FRAME_C)
        at++;
    if (at < taken->depth)
        *(taken->frames[at].compiled ? &seen_compiled : &seen_interpreted) = true;
}

static void charge(sampler *own, snapshot *taken, vms_duration time, bool park) {
    size_t depth;
    note_tier(taken);
    if (taken->cut)
        vms_loss(session.recording, "stacks cut at 2,048 frames", 1);
    if (!snapshot_resolve(taken, resolved, &depth)) {
        uint64_t ticket = backlog_add(own->probe, taken, time);
        own->parked_ticket = park ? ticket : 0;
        return;
    }
    vms_sample(own->probe, resolved, depth, &time);
    own->parked = park ? malloc((depth + 1) * sizeof *resolved) : NULL;
    own->parked_depth = depth;
    if (own->parked)
        memcpy(own->parked, resolved, depth * sizeof *resolved);
}

static vms_duration settle(sampler *own) {
    vms_duration owed = {own->owed_wall_ns > 0 ? own->owed_wall_ns : 0,
                         own->owed_cpu_ns > 0 ? own->owed_cpu_ns : 0};
    own->owed_wall_ns -= owed.wall_ns;
    own->owed_cpu_ns -= owed.cpu_ns;
    return owed;
}

static bool charge_parked(sampler *own, vms_duration time) {
    if (own->parked)
        vms_sample(own->probe, own->parked, own->parked_depth, &time);
    return own->parked || backlog_extend(own->parked_ticket, time);
}

static bool is_blocked(const sampler *own, vms_duration elapsed) {
    return elapsed.cpu_ns < elapsed.wall_ns / 2 &&
           (!own->os_thread || os_thread_state_of(own->os_thread) != OS_THREAD_RUNNABLE);
}

/* Blocked time is charged at once, and CPU time waits for a signal. Otherwise a thread that mostly
 * waits would have its work charged to the wait, or its wait to the work that follows. */
static void sample_time(sampler *own, const vm_context *context, vms_duration elapsed) {
    if (!elapsed.cpu_ns && !own->has_mail && charge_parked(own, elapsed))
        return;
    bool in_phase = own->in_phase;
    int64_t phase_wall_ns = atomic_exchange(&own->phase_wall_ns, 0);
    bool may_have_waited = elapsed.cpu_ns < elapsed.wall_ns && !in_phase && !phase_wall_ns;
    bool blocked = may_have_waited && is_blocked(own, elapsed);
    vms_duration off_cpu = {may_have_waited ? elapsed.wall_ns - elapsed.cpu_ns : 0, 0};
    /* In a thread that runs again, this is the end of the wait that the last tick found. */
    if (!blocked && !charge_parked(own, off_cpu))
        off_cpu.wall_ns = 0;
    unpark(own);
    own->owed_wall_ns += elapsed.wall_ns - off_cpu.wall_ns - phase_wall_ns;
    own->owed_cpu_ns += elapsed.cpu_ns - atomic_exchange(&own->phase_cpu_ns, 0);
    if (in_phase)
        return;
    if (own->has_mail) {
        charge(own, own->mail, settle(own), false);
        own->has_mail = false;
    }
    if (blocked) {
        snapshot_take_remote(remote, context, PLACE_DEPTH);
        charge(own, remote, off_cpu, true);
    } else if (!own->has_signals || own->owed_cpu_ns > SIGNAL_OVERDUE_NS) {
        snapshot_take_remote(remote, context, PLACE_DEPTH);
        /* A thread that runs during a collection is the one collecting, or else in C code that has
         * released the global lock, which cannot be told from here. */
        if (rb_during_gc())
            remote->phase = VMS_FN_GC;
        charge(own, remote, settle(own), false);
    }
}

/* The hooks have named every Ruby frame, and the recorder knows which C method is running. */
static void sample_line(vms_thread *probe, const vm_context *context) {
    size_t depth, innermost = 0;
    snapshot_take_remote(remote, context, LINE_DEPTH);
    snapshot_resolve(remote, resolved, &depth);
    while (innermost < depth && resolved[innermost].fn == VMS_FN_UNKNOWN)
        innermost++;
    vms_sample(probe, resolved + innermost, depth - innermost, NULL);
}

void samples_tick(thread *state, vms_thread *probe, vms_duration elapsed) {
    if (!state->sampler || state->ending)
        return;
    state->sampler->probe = probe;
    if (session_records(VMS_RECORD_CALLS))
        sample_line(probe, thread_context(state));
    else
        sample_time(state->sampler, thread_context(state), elapsed);
}
