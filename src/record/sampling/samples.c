/* Samples that a VM takes by itself. */
#include "record/sampling/samples.h"

#include "os/threads.h"
#include "record/sampling/stretches.h"
#include "record/sampling/ticks.h"
#include "record/tree/frames.h"

/* on_tick is called just after the thread has been settled, so a sample taken there need not settle
 * it again. */
enum { FRESHLY_SETTLED_NS = 20000 };

static bool has_calls(const vms_thread *thread) {
    return thread->recording->features & VMS_RECORD_CALLS;
}

static vms_duration *time_to_give(vms_thread *thread) {
    return has_calls(thread) ? &thread->unplaced : &thread->unsampled;
}

static vms_duration take_time(vms_thread *thread, const vms_duration *limit) {
    vms_duration *pool = time_to_give(thread), time = *pool;
    if (limit)
        time = (vms_duration){vms__min(time.wall_ns, limit->wall_ns),
                              vms__min(time.cpu_ns, limit->cpu_ns)};
    time.wall_ns = vms__max(time.wall_ns, time.cpu_ns);
    pool->wall_ns = vms__since(time.wall_ns, pool->wall_ns);
    pool->cpu_ns -= time.cpu_ns;
    return time;
}

static void add_line_to_call(vms_thread *thread, vms_location line, vms_duration time) {
    vms__detail key = {.node = VMS__ACQUIRE(thread->head.current),
                       .line = line.line,
                       .label_and_variant = VMS__KEY(0, line.tier),
                       .fn_and_kind = VMS__KEY(line.fn, VMS__DETAIL_SAMPLE)};
    if (!vms__is_outside(key.node))
        vms__thread_add_detail(thread, &thread->samples, &key, 1, time.wall_ns);
}

static void record_sample(vms_thread *thread, const vms_location *stack, size_t depth,
                          vms_duration time) {
    if (has_calls(thread)) {
        add_line_to_call(thread, vms__innermost_line(stack, depth), time);
        return;
    }
    vms__position end = vms__path_follow(thread, &thread->sampled_path,
                                         (vms__position){thread->sample_base, 0}, 0, stack, depth);
    vms__spot spot = {.node = end.node, .place = end.place, .tier = depth ? stack->tier : 0};
    if (!vms__is_outside(end.node))
        vms__stretch_add(
            thread, (vms__stretch){spot, .end_ns = vms_now_ns(), .cpu_ns = time.cpu_ns,
                                   .off_cpu_ns = time.wall_ns - time.cpu_ns, .samples = 1,
                                   .instances = vms__thread_instances(thread), .is_weighed = true});
}

static bool takes_samples(vms_thread *thread) {
    return thread && !(vms__thread_mode(thread) & (VMS__MODE_STOPPED | VMS__MODE_PAUSED)) &&
           VMS__PEEK(thread->timed);
}

void vms_sample(vms_thread *thread, const vms_location *stack, size_t depth,
                const vms_duration *limit) {
    if (!takes_samples(thread) || !(thread->recording->features & VMS_RECORD_SAMPLES))
        return;
    pthread_mutex_lock(&thread->lock);
    uint64_t now = vms__moment(thread->recording);
    if (vms__since(thread->settled_at, now) > FRESHLY_SETTLED_NS)
        vms__settle(thread, now);
    vms_duration time = take_time(thread, limit);
    if (time.wall_ns)
        record_sample(thread, stack, depth, time);
    /* The trace is the owner's alone, so it lacks the samples that other threads take. */
    bool traced = time.wall_ns && (thread->recording->features & VMS_RECORD_TRACE) &&
                  thread->os_thread == vms__os_thread();
    pthread_mutex_unlock(&thread->lock);
    if (traced && vms__event_begin(thread)) {
        vms_location line = vms__innermost_line(stack, depth);
        VMS__TRACE(thread, VMS__EVENT_SAMPLE, line.fn, line.line, line.tier);
    }
}

void vms_phase_estimate(vms_thread *thread, vms_fn phase, vms_duration time) {
    if (!takes_samples(thread) || !has_calls(thread))
        return;
    vms__detail key = {.node = VMS__ACQUIRE(thread->head.current),
                       .fn_and_kind = VMS__KEY(phase, VMS__DETAIL_PHASE_ESTIMATE)};
    pthread_mutex_lock(&thread->lock);
    if (!vms__is_outside(key.node) && key.node != thread->tree.profiler)
        vms__thread_add_detail(thread, &thread->samples, &key, time.cpu_ns, time.wall_ns);
    pthread_mutex_unlock(&thread->lock);
}

static bool claim_frames(vms__addressed *addressed, uint32_t from) {
    return VMS__PEEK(addressed->state) == from &&
           __atomic_compare_exchange_n(&addressed->state, &from, VMS__ADDRESSED_BUSY, false,
                                       __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

void vms_sample_address(vms_thread *thread, uintptr_t address) {
    if (!thread)
        return;
    vms__addressed *addressed = &thread->addressed;
    if (!claim_frames(addressed, VMS__ADDRESSED_EMPTY) &&
        !claim_frames(addressed, VMS__ADDRESSED_FULL))
        return;
    size_t depth = vms_code_frames(address, addressed->frames, VMS__ADDRESSED_FRAMES);
    if (!depth)
        addressed->frames[depth++] = (vms_location){VMS_FN_UNKNOWN, VMS_TIER_NATIVE, 0};
    if (depth > VMS__ADDRESSED_FRAMES) {
        depth = VMS__ADDRESSED_FRAMES;
        addressed->frames[depth - 1] = (vms_location){VMS_FN_TRUNCATED, VMS_TIER_NATIVE, 0};
        vms__thread_lose(thread, VMS__LOSS_CUT_STACKS, 1);
    }
    addressed->depth = (uint32_t)depth;
    VMS__PUBLISH(addressed->state, VMS__ADDRESSED_FULL);
}

void vms__sample_pending_address(vms_thread *thread) {
    vms__addressed *addressed = &thread->addressed;
    if (!claim_frames(addressed, VMS__ADDRESSED_FULL))
        return;
    uint64_t cpu_ns = time_to_give(thread)->cpu_ns;
    if (thread->recording->features & VMS_RECORD_SAMPLES)
        record_sample(thread, addressed->frames, addressed->depth,
                      take_time(thread, &(vms_duration){cpu_ns, cpu_ns}));
    VMS__PUBLISH(addressed->state, VMS__ADDRESSED_EMPTY);
}
