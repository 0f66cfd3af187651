#include "record/calibrate.h"

#include <stdlib.h>
#include <string.h>

#include "os/errno_guard.h"
#include "record/frames.h"
#include "record/registry.h"

enum {
    WARM_UP_EVENTS = 30,
    TIMED_EVENTS = 300,
    /* Early rounds come quickly, so that a short run has several. */
    EARLY_ROUNDS = 5,
    RUN_TIME_PER_ROUND_TIME = 100,
    LONGEST_CALIBRATION_GAP = 200 * VMS__MILLISECOND
};

typedef bool event_loop(void *context, vms_thread *probe, vms_cost cost, uint32_t count);

static bool loop_over_probes(void *context, vms_thread *probe, vms_cost cost, uint32_t count) {
    (void)context;
    for (uintptr_t i = 1; i <= count; i++) {
        if (cost != VMS_COST_ALLOCATION) {
            vms_enter(probe, VMS_FN_UNKNOWN, VMS_TIER_INTERP, 0);
            __asm__ volatile("" ::: "memory");
            vms_exit(probe, 0);
        } else if (vms_alloc_wanted(probe, 32)) {
            vms_alloc(probe, i * 32, 32, VMS_LABEL_UNKNOWN, 1, 0);
        }
        __asm__ volatile("" ::: "memory");
    }
    return true;
}

/* The probe is a thread like any other, in the same mode, that never reaches the profile. */
static vms_thread *prepare_probe(vms_recording *recording, void *data) {
    vms__calibration *calibration = &recording->calibration;
    if (!calibration->probe) {
        if ((recording->features & VMS_RECORD_LIVE) && !calibration->live.open &&
            !vms__live_open(&calibration->live, 0, recording->host.flags))
            return NULL;
        if (!(calibration->probe = vms__thread_new(recording, NULL, NULL)))
            return NULL;
        calibration->probe->live = calibration->live.open ? &calibration->live : NULL;
        calibration->probe->frames->node = calibration->probe->tree.root;
        calibration->live.next_peak = UINT64_MAX;
    }
    vms_thread *probe = calibration->probe;
    probe->data = data;
    probe->head.detour = VMS__PEEK(recording->mode) & (VMS__MODE_EXACT | VMS__MODE_TRACING);
    vms__pop_to(probe, probe->frames, VMS__EVENT_UNWIND);
    return probe;
}

static void forget_probe_objects(vms__live *live) {
    vms__live_drain(live);
    if (live->objects.count)
        memset(live->objects.slots, 0, live->objects.capacity * sizeof(vms__object));
    live->objects.count = 0;
}

static bool time_loop(event_loop *loop, void *context, vms_thread *probe, vms_cost cost,
                      uint64_t *ns) {
    if (!loop(context, probe, cost, WARM_UP_EVENTS))
        return false;
    uint64_t start = vms_now_ns();
    bool ran = loop(context, probe, cost, TIMED_EVENTS);
    *ns = vms_now_ns() - start;
    return ran;
}

static void measure_cost(vms_recording *recording, event_loop *loop, vms_thread *probe,
                         vms_cost cost) {
    vms__calibration *calibration = &recording->calibration;
    uint64_t bare_ns, hooked_ns;
    if (!time_loop(loop, recording->host.context, NULL, cost, &bare_ns) ||
        !time_loop(loop, recording->host.context, probe, cost, &hooked_ns))
        return;
    uint64_t ps = vms__since(bare_ns, hooked_ns) * 1000 / TIMED_EVENTS;
    vms__registry_lock();
    calibration->samples_ps[cost][calibration->counts[cost]++ % VMS__COST_SAMPLES] =
        (uint32_t)vms__min(ps, UINT32_MAX);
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
        vms_thread *probe = prepare_probe(recording, data);
        if (probe)
            measure_cost(recording, loop, probe, cost);
    }
    forget_probe_objects(&calibration->live);
    uint64_t end = vms_now_ns();
    uint64_t gap = vms__min((end - start) * RUN_TIME_PER_ROUND_TIME, LONGEST_CALIBRATION_GAP);
    bool early = ++calibration->rounds < EARLY_ROUNDS;
    VMS__POKE(calibration->due_ns, end + (early ? 0 : vms__max(gap, 10 * VMS__MILLISECOND)));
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

static int compare_costs(const void *a, const void *b) {
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

void vms__calibration_take(vms__calibration *calibration, uint64_t costs_ps[VMS__COST_KINDS]) {
    vms__registry_lock();
    for (size_t cost = 0; cost < VMS__COST_KINDS; cost++) {
        size_t count = vms__min(calibration->counts[cost], VMS__COST_SAMPLES);
        /* One or two measurements may both have been interrupted, so they wait for company. */
        if (!count || (count < 3 && costs_ps[cost]))
            continue;
        qsort(calibration->samples_ps[cost], count, sizeof(uint32_t), compare_costs);
        costs_ps[cost] = calibration->samples_ps[cost][(count - 1) / 2] + UINT64_C(1);
        calibration->counts[cost] = 0;
    }
    vms__registry_unlock();
}

void vms__calibration_free(vms__calibration *calibration) {
    if (calibration->probe)
        vms__thread_free(calibration->probe);
    vms__live_free(&calibration->live);
}
