#include "record/sampling/ticks.h"

#include "record/sampling/interrupts.h"
#include "record/sampling/samples.h"

void vms__charge(const vms__node *node, vms_duration time) {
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
    thread->since_tick.wall_ns += elapsed.wall_ns;
    thread->since_tick.cpu_ns += elapsed.cpu_ns;

    if (thread->timed_phase) {
        vms__charge(thread->timed_phase, elapsed);
        return;
    }
    thread->unsampled.wall_ns += elapsed.wall_ns;
    thread->unsampled.cpu_ns += elapsed.cpu_ns;
    if (thread->recording->features & VMS_RECORD_CALLS)
        vms__charge(running, thread->recording->exact_clock
                                 ? left_by_the_owner(thread, elapsed, now)
                                 : elapsed);
}

void vms__settle_own(vms_thread *thread) {
    pthread_mutex_lock(&thread->lock);
    vms__settle(thread, vms__moment(thread->recording));
    pthread_mutex_unlock(&thread->lock);
    thread->moment = vms__moment(thread->recording);
}

size_t vms__tick(vms_recording *recording) {
    size_t timed = 0;
    pthread_mutex_lock(&recording->roster);
    bool calibration_due = recording->host.calibration_loop &&
                           (recording->features & VMS_RECORD_CALLS) &&
                           vms_now_ns() >= VMS__PEEK(recording->calibration.due_ns);
    for (vms_thread *thread = recording->threads; thread; thread = thread->next) {
        pthread_mutex_lock(&thread->lock);
        bool runs = clocks_run(thread);
        vms__settle(thread, vms__moment(recording));
        vms__sample_pending_address(thread);
        vms_duration elapsed = thread->since_tick;
        thread->since_tick = (vms_duration){0, 0};
        pthread_mutex_unlock(&thread->lock);
        if (!runs)
            continue;
        timed++;
        if (calibration_due && !VMS__PEEK(thread->head.calibration_due))
            VMS__POKE(thread->head.calibration_due, 1);
        if (thread->interrupt && elapsed.cpu_ns)
            vms__interrupts_tick(thread);
        if (recording->host.on_tick)
            recording->host.on_tick(recording->host.context, thread, elapsed);
    }
    recording->ticks += timed > 0;
    pthread_mutex_unlock(&recording->roster);
    return timed;
}

void vms__settle_all(vms_recording *recording, bool restart) {
    for (vms_thread *thread = recording->threads; thread; thread = thread->next) {
        pthread_mutex_lock(&thread->lock);
        (restart ? vms__restart_clocks : vms__settle)(thread, vms__moment(recording));
        pthread_mutex_unlock(&thread->lock);
    }
}
