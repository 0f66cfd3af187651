#include "record/sampling/waits.h"

#include "os/thread_state.h"
#include "record/sampling/capture.h"
#include "record/sampling/naming.h"
#include "record/sampling/stretches.h"

enum { SHORTEST_WAIT_NS = 20000, LONGEST_SILENCE_NS = 100 * VMS__MILLISECOND };

static bool has_stood_still(const vms__sighting *seen) {
    return seen->os_thread <= 0 || vms__thread_cpu_ns(seen->os_thread) == seen->cpu_reading;
}

static bool is_asleep(const vms_recording *recording, const vms__sighting *seen) {
    if (seen->elapsed.cpu_ns + SHORTEST_WAIT_NS > seen->elapsed.wall_ns || !has_stood_still(seen))
        return false;
    vms__os_state state = seen->os_thread > 0 && recording->sampler.has_private_descriptors
                              ? vms__os_state_of(seen->os_thread)
                              : VMS__OS_UNKNOWN;
    return state == VMS__OS_UNKNOWN ? seen->elapsed.cpu_ns < seen->elapsed.wall_ns / 2
                                    : state == VMS__OS_ASLEEP;
}

static uint32_t holder_of_global_lock(const vms_thread *thread, const vms__sighting *seen) {
    const vms_host *host = &thread->recording->host;
    if (!*seen->holder)
        *seen->holder =
            1 + (host->global_lock_holder ? host->global_lock_holder(host->context) : 0);
    return *seen->holder - 1 == thread->id ? 0 : *seen->holder - 1;
}

static void add_wait(vms_thread *thread, const vms__sighting *seen, uint64_t wall_ns,
                     uint64_t end_ns) {
    vms__thread_sampler *sampler = &thread->sampler;
    vms_state told = VMS__PEEK(sampler->told_state);
    vms_state state = told ? told : sampler->last_wait_state;
    uint32_t holder = state == VMS_STATE_GLOBAL_LOCK ? holder_of_global_lock(thread, seen) : 0;
    pthread_mutex_lock(&thread->lock);
    vms__stretch_add(thread, (vms__stretch){.spot = sampler->last_wait,
                                            .end_ns = end_ns,
                                            .off_cpu_ns = wall_ns,
                                            .samples = 1,
                                            .holder = holder,
                                            .instances = sampler->last_wait_instances,
                                            .state = (uint8_t)state});
    pthread_mutex_unlock(&thread->lock);
}

/* The thread's clock vouches for a walk only if it is read afterwards, and aarch64 may reorder
 * reads. ThreadSanitizer does not know fences. */
static void finish_reads(void) {
#ifndef __SANITIZE_THREAD__
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
#endif
}

static bool park(vms_thread *thread, const vms__sighting *seen) {
    vms__thread_sampler *sampler = &thread->sampler;
    vms__batched_walk *walk = vms__capture_from_outside(thread, seen->os_thread);
    finish_reads();
    if (!walk || !has_stood_still(seen))
        return false;
    sampler->last_wait = vms__name_walk(thread, walk);
    bool is_a_wait = walk->state != VMS_STATE_RUNNING && walk->state <= VMS_STATE_IDLE;
    sampler->last_wait_instances = walk->instances;
    sampler->last_wait_state = is_a_wait ? walk->state : VMS_STATE_BLOCKED;
    /* With no OS thread there is no clock to say that it has stayed where it was. */
    sampler->is_parked = seen->os_thread > 0;
    sampler->waits_found++;
    return true;
}

bool vms__hears_interrupts(const vms_thread *thread) {
    return thread->sampler.uninterrupted_ns <
           LONGEST_SILENCE_NS + 4 * thread->recording->sampler.period_ns;
}

/* The system may have no timer left, or the thread may have blocked every signal behind the C
 * library's back. A biased sample is then better than none. */
static void stand_in_for_interrupts(vms_thread *thread, const vms__sighting *seen) {
    vms__batched_walk *walk = vms__capture_from_outside(thread, seen->os_thread);
    if (!walk)
        return;
    walk->cpu_ns = seen->elapsed.cpu_ns;
    vms__name_running(thread, walk);
    vms_note(thread->recording, VMS_RECORD_SAMPLES,
             "A thread could not be interrupted, so it was sampled from another. Short bursts of "
             "work may have their CPU time shown in the wait that follows.");
}

static void watch_interrupts(vms_thread *thread, const vms__sighting *seen) {
    vms__thread_sampler *sampler = &thread->sampler;
    uint32_t interrupts = VMS__PEEK(sampler->interrupts);
    sampler->uninterrupted_ns = interrupts == sampler->interrupts_seen
                                    ? sampler->uninterrupted_ns + seen->elapsed.cpu_ns
                                    : 0;
    sampler->interrupts_seen = interrupts;
    if (seen->elapsed.cpu_ns && seen->os_thread > 0 && !VMS__PEEK(thread->timed_phase) &&
        (!seen->has_interrupts || !vms__hears_interrupts(thread)))
        stand_in_for_interrupts(thread, seen);
}

void vms__watch_thread(vms_thread *thread, const vms__sighting *seen) {
    vms__thread_sampler *sampler = &thread->sampler;
    uint64_t now = vms_now_ns(), wall_ns = seen->elapsed.wall_ns;
    vms__name_samples(thread, VMS__NAME_NEW);
    watch_interrupts(thread, seen);
    bool was_parked = sampler->is_parked;
    sampler->is_parked &= !seen->elapsed.cpu_ns;
    if (VMS__PEEK(thread->timed_phase)) {
        sampler->is_parked = false;
        return;
    }
    if (sampler->is_parked) {
        add_wait(thread, seen, wall_ns, now);
        return;
    }
    /* Ticks that the scheduler held up would have found the last wait, or else this one. */
    uint64_t longest_ns = 2 * thread->recording->sampler.tick_ns;
    uint64_t overdue_ns = vms__since(seen->elapsed.cpu_ns + longest_ns, wall_ns);
    if (was_parked && overdue_ns)
        add_wait(thread, seen, overdue_ns, now - wall_ns + overdue_ns);
    if (is_asleep(thread->recording, seen) && park(thread, seen))
        add_wait(thread, seen, vms__min(wall_ns, longest_ns) + (was_parked ? 0 : overdue_ns), now);
}

void vms_thread_waits(vms_thread *thread, vms_state state) {
    if (thread && (unsigned)state <= VMS_STATE_IDLE)
        VMS__POKE(thread->sampler.told_state, state);
}
