#include "record/tree/calibrate.h"

#include <string.h>

#include "os/errno_guard.h"
#include "record/names/registry.h"
#include "record/tree/frames.h"

enum {
    WARM_UP_EVENTS = 30,
    TIMED_EVENTS = 300,
    /* A measurement that takes this many times the fastest recent one was interrupted. */
    SLOWEST_UNINTERRUPTED = 4,
    /* Early rounds come quickly, so that a short run has several. */
    EARLY_ROUNDS = 5,
    RUN_TIME_PER_ROUND_TIME = 100,
    LONGEST_CALIBRATION_GAP = 200 * VMS__MILLISECOND
};

typedef bool event_loop(void *context, vms_thread *trial, vms_cost cost, uint32_t count);

static bool loop_over_probes(void *context, vms_thread *trial, vms_cost cost, uint32_t count) {
    (void)context;
    for (uintptr_t i = 1; i <= count; i++) {
        if (cost != VMS_COST_ALLOCATION) {
            vms_enter(trial, VMS_FN_UNKNOWN, VMS_TIER_INTERP, 0);
            __asm__ volatile("" ::: "memory");
            vms_exit(trial, 0);
        } else if (vms_alloc_wanted(trial, 32)) {
            vms_alloc(trial, i * 32, 32, VMS_LABEL_UNKNOWN, 1, 0);
        }
        __asm__ volatile("" ::: "memory");
    }
    return true;
}

/* The trial thread is a vms_thread like any other, in the same mode, but it never reaches the
 * profile. */
static vms_thread *prepare_trial_thread(vms_recording *recording, void *data) {
    vms__calibration *calibration = &recording->calibration;
    if (!calibration->trial) {
        if ((recording->features & VMS_RECORD_LIVE) && !calibration->live.open &&
            !vms__live_open(&calibration->live, 0, recording->host.flags))
            return NULL;
        if (!(calibration->trial = vms__thread_new(recording, NULL, NULL)))
            return NULL;
        calibration->trial->live = calibration->live.open ? &calibration->live : NULL;
        calibration->trial->frames->node = calibration->trial->tree.root;
        calibration->live.next_peak = UINT64_MAX;
    }
    vms_thread *trial = calibration->trial;
    trial->data = data;
    trial->head.detour = VMS__PEEK(recording->mode) & (VMS__MODE_EXACT | VMS__MODE_TRACING);
    vms__pop_to(trial, trial->frames, VMS__EVENT_UNWIND);
    return trial;
}

static void forget_trial_objects(vms__live *live) {
    vms__live_drain(live);
    if (live->objects.count)
        memset(live->objects.slots, 0, live->objects.capacity * sizeof(vms__object));
    live->objects.count = 0;
}

static bool time_loop(event_loop *loop, void *context, vms_thread *trial, vms_cost cost,
                      uint64_t *ns) {
    if (!loop(context, trial, cost, WARM_UP_EVENTS))
        return false;
    uint64_t start = vms_now_ns();
    bool ran = loop(context, trial, cost, TIMED_EVENTS);
    *ns = vms_now_ns() - start;
    return ran;
}

static void measure_cost(vms_recording *recording, event_loop *loop, vms_thread *trial,
                         vms_cost cost) {
    vms__calibration *calibration = &recording->calibration;
    uint64_t bare_ns, hooked_ns;
    if (!time_loop(loop, recording->host.context, NULL, cost, &bare_ns) ||
        !time_loop(loop, recording->host.context, trial, cost, &hooked_ns))
        return;
    vms__cost_tally *tally = &calibration->tallies[cost];
    vms__registry_lock();
    if (!tally->fastest_hooked_ns || hooked_ns < tally->fastest_hooked_ns)
        tally->fastest_hooked_ns = hooked_ns;
    if (vms__max(bare_ns, hooked_ns) <= tally->fastest_hooked_ns * SLOWEST_UNINTERRUPTED) {
        tally->count++;
        tally->bare_speeds += 1 / (double)(bare_ns + 1);
        tally->hooked_speeds += 1 / (double)(hooked_ns + 1);
    }
    vms__registry_unlock();
}

static void calibration_round(vms_recording *recording, event_loop *loop, void *data) {
    vms__calibration *calibration = &recording->calibration;
    uint64_t start = vms_now_ns();
    if (start < VMS__PEEK(calibration->due_ns) ||
        __atomic_exchange_n(&calibration->busy, 1, __ATOMIC_ACQUIRE))
        return;
    bool times_allocations =
        (recording->features & VMS_RECORD_ALLOC) && !recording->options->alloc_rate;
    vms_cost last = times_allocations ? VMS_COST_ALLOCATION : VMS_COST_NATIVE_CALL;
    for (vms_cost cost = VMS_COST_SCRIPT_CALL; cost <= last; cost++) {
        vms_thread *trial = prepare_trial_thread(recording, data);
        if (trial)
            measure_cost(recording, loop, trial, cost);
    }
    forget_trial_objects(&calibration->live);
    uint64_t end = vms_now_ns();
    uint64_t gap = vms__min((end - start) * RUN_TIME_PER_ROUND_TIME, LONGEST_CALIBRATION_GAP);
    bool early = ++calibration->rounds < EARLY_ROUNDS;
    VMS__POKE(calibration->due_ns, end + (early ? 0 : vms__max(gap, 4 * VMS__MILLISECOND)));
    VMS__PUBLISH(calibration->busy, 0);
}

void vms__calibrate_probes(vms_recording *recording) {
    if (!recording->host.calibration_loop && (recording->features & VMS_RECORD_CALLS))
        calibration_round(recording, loop_over_probes, NULL);
}

void vms_calibrate(vms_thread *thread) {
    VMS__KEEP_ERRNO;
    if (!vms__probe_begin(thread))
        return;
    VMS__POKE(thread->head.calibration_due, 0);
    event_loop *loop = thread->recording->host.calibration_loop;
    if (!loop || !thread->id || (thread->mode & (VMS__MODE_PAUSED | VMS__MODE_NO_CALLS)))
        return;
    VMS__PUBLISH(thread->head.current, thread->tree.profiler);
    calibration_round(thread->recording, loop, thread->data);
    vms__probe_begin(thread);
    VMS__POKE(thread->head.calibration_due, 0);
    VMS__PUBLISH(thread->head.current, thread->head.top->node);
}

/* The mean is of speeds and not of times, because a program makes more of its calls in the moments
 * when the machine is fast. A median would pick one of a shared machine's two speeds. */
void vms__calibration_take(vms__calibration *calibration, uint64_t costs_ps[VMS__COST_KINDS]) {
    vms__registry_lock();
    for (size_t cost = 0; cost < VMS__COST_KINDS; cost++) {
        vms__cost_tally *tally = &calibration->tallies[cost];
        /* One or two measurements may all have been interrupted, so they replace a known cost only
         * once there are more. */
        if (!tally->count || (tally->count < 3 && costs_ps[cost]))
            continue;
        double added_ns = tally->count / tally->hooked_speeds - tally->count / tally->bare_speeds;
        costs_ps[cost] = 1 + (added_ns > 0 ? (uint64_t)(added_ns * 1000 / TIMED_EVENTS) : 0);
        *tally = (vms__cost_tally){.fastest_hooked_ns = 2 * tally->fastest_hooked_ns};
    }
    vms__registry_unlock();
}

void vms__calibration_free(vms__calibration *calibration) {
    if (calibration->trial)
        vms__thread_free(calibration->trial);
    vms__live_free(&calibration->live);
}
