#include "record/sampling/ticks.h"

#include "record/native/adoption.h"
#include "record/sampling/cpu_split.h"
#include "record/sampling/interrupts.h"
#include "record/sampling/samples.h"
#include "record/sampling/stretches.h"
#include "record/sampling/waits.h"

enum {
    /* Ticks that only look for waits need not be frequent, and each takes a core for a moment. */
    WATCHING_TICK_NS = 4 * VMS__MILLISECOND,
    TICK_NS_PER_THREAD = 50000,
    /* A VM may have dozens of threads of its own, and their waits are of little interest. */
    TICKS_PER_LOOK_AT_SERVICE = 16,
    /* A thread that never gets this far is not worth a counter. */
    BUSY_THREAD_CPU_NS = 3 * VMS__MILLISECOND
};

static void charge_call(const vms__node *node, vms_duration time) {
    if (vms__is_outside(node))
        return;
    vms__figures *figures = vms__figures_of(node);
    figures->wall_mark -= time.wall_ns;
    figures->cpu_mark -= time.cpu_ns;
}

static uint64_t read_cpu_clock(const vms_thread *thread) {
    return thread->os_thread > 0 ? vms__thread_cpu_ns(thread->os_thread) : VMS_UNKNOWN;
}

void vms__restart_clocks(vms_thread *thread, uint64_t now) {
    thread->cpu_reading = read_cpu_clock(thread);
    thread->settled_at = now;
    thread->cpu_balance = 0;
    thread->since_tick = (vms_duration){0, 0};
    VMS__POKE(thread->sampler.clocks_started_ns, vms_now_ns());
    VMS__POKE(thread->charged_until, now);
}

static bool clocks_run(const vms_thread *thread) {
    const uint32_t halted = VMS__MODE_STOPPED | VMS__MODE_FORKED | VMS__MODE_PAUSED;
    return !(VMS__PEEK(thread->head.detour) & halted) && VMS__PEEK(thread->timed) &&
           !thread->end_ns;
}

/* What is left of `elapsed` for the running call, with the exact clock. The owner has charged all
 * but the time since its last probe, as both wall and CPU time. The two clocks are never read at
 * quite the same moment, so a small surplus or debt of CPU time waits for the next settling. */
static vms_duration left_by_the_owner(vms_thread *thread, vms_duration elapsed, uint64_t now) {
    int64_t wall_ns = (int64_t)vms__claim_time(thread, now);
    int64_t balance = thread->cpu_balance + (int64_t)(elapsed.cpu_ns - elapsed.wall_ns) + wall_ns;
    int64_t cpu_ns = balance < 0 ? 0 : balance < wall_ns ? balance : wall_ns;
    thread->cpu_balance =
        balance < -VMS__SHORT_STRETCH_NS ? -VMS__SHORT_STRETCH_NS : balance - cpu_ns;
    return (vms_duration){(uint64_t)wall_ns, (uint64_t)cpu_ns};
}

static void add_time(vms_duration *to, vms_duration time) {
    to->wall_ns += time.wall_ns;
    to->cpu_ns += time.cpu_ns;
}

static void charge_phase(vms_thread *thread, vms_duration time, uint64_t now) {
    if (vms__is_outside(thread->timed_phase))
        return;
    vms__stretch_add(
        thread, (vms__stretch){.spot = {.node = thread->timed_phase, .place = thread->phase_place},
                               .end_ns = thread->recording->exact_clock ? vms_now_ns() : now,
                               .cpu_ns = time.cpu_ns,
                               .off_cpu_ns = vms__since(time.cpu_ns, time.wall_ns),
                               .instances = vms__thread_instances(thread),
                               .is_weighed = true});
}

void vms__settle(vms_thread *thread, uint64_t now) {
    if (!clocks_run(thread))
        return;
    /* Read first: reading a running thread's CPU clock can hold that thread up. */
    const vms__node *running = VMS__ACQUIRE(thread->head.current);
    uint64_t cpu = read_cpu_clock(thread);
    vms_duration elapsed = {vms__since(thread->settled_at, now),
                            cpu == VMS_UNKNOWN ? 0 : vms__since(thread->cpu_reading, cpu)};
    thread->settled_at += elapsed.wall_ns;
    thread->cpu_reading = cpu;
    vms_recording *recording = thread->recording;
    VMS__ADD(recording->cpu_split.other_ns, -(int64_t)elapsed.cpu_ns);
    if (thread->timed_phase) {
        charge_phase(thread, elapsed, now);
        add_time(&thread->phases_since_tick, elapsed);
        return;
    }
    add_time(&thread->since_tick, elapsed);
    add_time(&thread->unsampled, elapsed);
    add_time(&thread->unplaced, elapsed);
    if (recording->exact_clock && (recording->features & VMS_RECORD_CALLS))
        charge_call(running, left_by_the_owner(thread, elapsed, now));
}

void vms__settle_own(vms_thread *thread) {
    pthread_mutex_lock(&thread->lock);
    vms__settle(thread, vms__moment(thread->recording));
    pthread_mutex_unlock(&thread->lock);
    thread->moment = vms__moment(thread->recording);
}

uint64_t vms__shortest_tick_ns(const vms_recording *recording) {
    const vms_host *host = &recording->host;
    bool host_samples = host->on_tick && !host->walk_stack;
    return recording->options->rate || host_samples ? recording->sampler.period_ns
                                                    : WATCHING_TICK_NS;
}

/* False for a thread that is not being timed. */
static bool tick_thread(vms_thread *thread, uint32_t *holder) {
    vms_recording *recording = thread->recording;
    vms__thread_sampler *sampler = &thread->sampler;
    pthread_mutex_lock(&thread->lock);
    bool runs = clocks_run(thread);
    /* A thread that was bound at the very end of a pause still has silent timers. */
    if (runs)
        vms__interrupts_run(thread, true);
    if (thread->is_service && !recording->host.on_tick &&
        recording->ticks % TICKS_PER_LOOK_AT_SERVICE && runs) {
        pthread_mutex_unlock(&thread->lock);
        return true;
    }
    vms__settle(thread, vms__moment(recording));
    vms__sample_pending_address(thread);
    vms__sighting seen = {thread->since_tick, thread->cpu_reading, thread->os_thread,
                          sampler->interrupt != NULL, holder};
    vms_duration elapsed = thread->since_tick;
    add_time(&elapsed, thread->phases_since_tick);
    thread->since_tick = thread->phases_since_tick = (vms_duration){0, 0};
    sampler->is_parked &= !thread->was_rebound;
    thread->was_rebound = false;
    sampler->bound_cpu_ns += elapsed.cpu_ns;
    /* Signals that are blocked would pile up in the kernel's queue. */
    vms__interrupt_want_counter(thread, runs && sampler->bound_cpu_ns >= BUSY_THREAD_CPU_NS &&
                                            vms__hears_interrupts(thread));
    pthread_mutex_unlock(&thread->lock);
    if (runs && vms__thread_is_sampled(thread))
        vms__watch_thread(thread, &seen);
    if (runs && recording->host.on_tick && !vms__thread_is_adopted(thread))
        recording->host.on_tick(recording->host.context, thread, elapsed);
    return runs;
}

uint64_t vms__tick(vms_recording *recording) {
    size_t timed = 0;
    uint32_t holder = 0;
    pthread_mutex_lock(&recording->roster);
    bool calibration_due = recording->host.calibration_loop &&
                           (recording->features & VMS_RECORD_CALLS) &&
                           vms_now_ns() >= VMS__PEEK(recording->calibration.due_ns);
    for (vms_thread *thread = recording->threads; thread; thread = thread->next) {
        if (!tick_thread(thread, &holder))
            continue;
        timed++;
        if (calibration_due && !VMS__PEEK(thread->head.calibration_due))
            VMS__POKE(thread->head.calibration_due, 1);
    }
    recording->ticks += timed > 0;
    uint64_t period_ns = recording->sampler.tick_ns =
        vms__max(vms__shortest_tick_ns(recording), timed * TICK_NS_PER_THREAD);
    pthread_mutex_unlock(&recording->roster);
    return period_ns;
}

void vms__settle_all(vms_recording *recording, bool restart) {
    vms__cpu_split_settle(recording);
    for (vms_thread *thread = recording->threads; thread; thread = thread->next) {
        thread->sampler.is_parked &= !restart;
        pthread_mutex_lock(&thread->lock);
        (restart ? vms__restart_clocks : vms__settle)(thread, vms__moment(recording));
        if (restart)
            vms__interrupts_run(thread, true);
        pthread_mutex_unlock(&thread->lock);
    }
}
