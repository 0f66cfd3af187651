/* The signal handler reads the stack itself whenever the VM's base is in memory: in compiled code,
 * C, the collector and the compiler. The interpreter keeps its base in a register, so there the
 * handler asks for a safe point. Naming takes locks, so samples wait in a queue for the next tick.
 */
#include "sampler.h"

#include "adapter.h"
#include "blocked.h"
#include "safepoint.h"
#include "snapshots.h"

#include <pthread.h>
#include <stdatomic.h>

enum { QUEUE_SIZE = 16, MAX_SAMPLED_FRAMES = 2048 };

typedef struct sample {
    vmj_stack stack;
    vms_tier tier;
    vms_fn phase;      /* Or 0. */
    uintptr_t address; /* In a function that compiled code called, or 0. */
    vmj_frame frames[MAX_SAMPLED_FRAMES];
} sample;

/* The state's thread fills it (release), and the holder of `lock` empties it (acquire). */
static sample queue[QUEUE_SIZE];
static atomic_uint queued, charged;

static struct {
    pthread_mutex_t lock;
    vmj_namer namer;
    vms_duration uncharged;
    vms_location locations[MAX_SAMPLED_FRAMES + 2];
} reader = {.lock = PTHREAD_MUTEX_INITIALIZER};

static volatile sig_atomic_t sampling;
static volatile sig_atomic_t filling; /* Keeps the signal handler out of the queue. */
static pthread_t sampled_thread;
static vms_fn exit_phase;

/* NULL while the queue is full. The samples in it then get the time. */
static sample *new_sample(vmj_access access) {
    if (queued - charged == QUEUE_SIZE)
        return NULL;
    sample *taken = &queue[queued % QUEUE_SIZE];
    taken->stack = (vmj_stack){taken->frames, MAX_SAMPLED_FRAMES, .access = access};
    taken->tier = VMS_TIER_INTERP;
    taken->phase = 0;
    taken->address = 0;
    return taken;
}

static void sample_interpreter(bool in_call) {
    filling = true;
    atomic_signal_fence(memory_order_seq_cst);
    sample *taken = new_sample(VMJ_AT_REST);
    if (taken) {
        vmj_stack_walk(&taken->stack, vmj.global, in_call);
        queued++;
    }
    filling = false;
}

static void read_compiled(sample *taken, int32_t number, uintptr_t address) {
    const vmj_execution *execution = vmj_execution_of(vmj.global);
    const vmj_trace *trace = execution->trace_base ? vmj_trace_numbered(vmj.global, number) : NULL;
    if (!trace) {
        taken->stack.broken = true;
        return;
    }
    const vmj_snapshot *snapshot = vmj_snapshot_running(trace, execution->running, address);
    if (snapshot)
        vmj_snapshot_push_frames(&taken->stack, trace, snapshot);
    taken->tier = taken->stack.depth > 1 ? VMS_TIER_JIT_INLINED : VMS_TIER_JIT;
    taken->address = address - trace->code < trace->code_size ? 0 : address;
    vmj_stack_walk(&taken->stack, vmj.global, snapshot != NULL);
}

static vms_fn phase_of(const vmj_global *global) {
    if (global->activity == VMJ_COLLECTING || (global->hook_flags & VMJ_HOOK_FINALISING))
        return VMS_FN_GC;
    if (global->activity < VMJ_EXITING || (global->dispatch_flags & VMJ_DISPATCH_RECORDING))
        return VMS_FN_COMPILE;
    return global->activity == VMJ_EXITING ? exit_phase : 0;
}

/* False if the stack must be read at a safe point. */
static bool read_interrupted(sample *taken, uintptr_t address) {
    int32_t activity = vmj.global->activity;
    taken->phase = vmj.busy ? VMS_FN_PROFILER : phase_of(vmj.global);
    if (vmj.busy)
        return true;
    if (activity >= 0 && !taken->phase) {
        read_compiled(taken, activity, address);
        return true;
    }
    bool hooks_work = !taken->phase && !(vmj.global->hook_flags & VMJ_HOOK_RUNNING);
    if (hooks_work && activity == VMJ_INTERPRETING)
        return false;
    vmj_stack_walk(&taken->stack, vmj.global, 0);
    /* The VM still claims to be in C after a hook has called Lua. */
    return !hooks_work || !taken->stack.depth || !taken->frames[0].source;
}

static void on_interrupt(void *context, vms_thread *thread, uintptr_t address) {
    (void)context, (void)thread;
    sample *taken = sampling && !filling ? new_sample(VMJ_INTERRUPTED) : NULL;
    if (!taken)
        return;
    /* A recording of calls measures what its hook costs, and wants only lines from samples. */
    if ((vmj.features & VMS_RECORD_CALLS) && (vmj.global->hook_flags & VMJ_HOOK_RUNNING))
        return;
    if (!read_interrupted(taken, address)) {
        vmj_safepoint_request(sample_interpreter);
        return;
    }
    if (!taken->phase && !(vmj.global->hook_flags & VMJ_HOOK_RUNNING))
        vmj_safepoint_cancel();
    if (taken->stack.broken)
        taken->stack.depth = 0;
    if (taken->phase || !taken->stack.broken)
        queued++;
}

static void charge(vms_thread *thread, const sample *taken, const vms_duration *limit) {
    vms_fn foreign = taken->address ? vmj_name_foreign(taken->address) : 0;
    reader.locations[0] = foreign ? (vms_location){.fn = foreign, .tier = VMS_TIER_NATIVE}
                                  : (vms_location){.fn = taken->phase};
    size_t depth = reader.locations[0].fn != 0;
    depth += vmj_name_stack(&reader.namer, &taken->stack, taken->tier, reader.locations + depth);
    vms_sample(thread, reader.locations, depth, limit);
    if (taken->stack.truncated)
        vms_loss(vmj.recording, "outer frames of samples deeper than 2,048", 1);
}

static void charge_queue(vms_thread *thread) {
    unsigned count = queued - charged;
    if (!count)
        return;
    vms_duration share = {reader.uncharged.wall_ns / count, reader.uncharged.cpu_ns / count};
    for (; count > 0; count--, charged++)
        charge(thread, &queue[charged % QUEUE_SIZE], count > 1 ? &share : NULL);
    reader.uncharged = (vms_duration){0};
}

void vmj_sampler_tick(vms_thread *thread, vms_duration elapsed) {
    pthread_mutex_lock(&reader.lock);
    if (!(vmj.features & VMS_RECORD_CALLS))
        elapsed.wall_ns -= vmj_blocked_charge(thread, &reader.namer, elapsed);
    reader.uncharged.wall_ns += elapsed.wall_ns;
    reader.uncharged.cpu_ns += elapsed.cpu_ns;
    charge_queue(thread);
    pthread_mutex_unlock(&reader.lock);
}

void vmj_sampler_settle(void) {
    if (queued == charged)
        return;
    pthread_mutex_lock(&reader.lock);
    charge_queue(vmj.thread);
    pthread_mutex_unlock(&reader.lock);
}

static void start_interrupts(bool in_call) {
    (void)in_call;
    vmj_blocked_watch_this_thread();
    vms_service_start(vmj.recording);
    if (vms_interrupts_start(vmj.thread, on_interrupt, NULL) != VMS_OK)
        vms_note(vmj.recording, VMS_RECORD_SAMPLES, vms_error());
}

/* A child that only calls exec should leave no trace, so it waits for its first instruction. */
static void restart_in_child(void) {
    if (!sampling || !pthread_equal(sampled_thread, pthread_self()))
        return;
    charged = queued;
    vmj_safepoint_request(start_interrupts);
}

static void watch_forks(void) { pthread_atfork(NULL, NULL, restart_in_child); }

void vmj_sampler_open(void) {
    vmj_namer_open(&reader.namer);
    reader.uncharged = (vms_duration){0};
    charged = queued;
}

void vmj_sampler_close(void) { vmj_namer_close(&reader.namer); }

void vmj_sampler_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    exit_phase = vms_fn_intern(VMS_KIND_PHASE, "(trace exit)", NULL, 0);
    sampled_thread = pthread_self();
    sampling = true;
    start_interrupts(false);
    if (!(vmj.features & (VMS_RECORD_CALLS | VMS_RECORD_TYPES)))
        vms_note(vmj.recording, VMS_RECORD_SAMPLES,
                 "Compiled code is placed by the nearest trace exit, so a small function that was "
                 "inlined may have its time shown in its caller.");
}

void vmj_sampler_stop(void) {
    sampling = false;
    vmj_safepoint_cancel();
}
