#include "record/sampling/samples.h"

#include "os/threads.h"
#include "record/sampling/ticks.h"
#include "record/tree/frames.h"

/* A sample taken in on_tick follows a settling so closely that another would be wasted. */
enum { FRESHLY_SETTLED_NS = 20000 };

static vms__node *node_for_stack(vms_thread *thread, const vms_location *stack, size_t depth) {
    vms__node *node = thread->sample_base;
    while (depth--) {
        uint32_t key =
            VMS__KEY(stack[depth].fn ? stack[depth].fn : VMS_FN_UNKNOWN, stack[depth].tier);
        vms__node *child = vms__tree_find(node, key);
        node = child ? child : vms__node_under(thread, node, key, VMS__ENTRY_RESTORE, false);
    }
    return node;
}

/* The innermost frame's tier, with the function and line of the innermost frame that has a line. */
static vms_location place_of_stack(const vms_location *stack, size_t depth) {
    for (size_t i = 0; i < depth; i++)
        if (stack[i].line)
            return (vms_location){stack[i].fn, stack[0].tier, stack[i].line};
    return depth ? stack[0] : (vms_location){0, 0, 0};
}

static vms_duration take_unsampled(vms_thread *thread, const vms_duration *limit) {
    vms_duration time = thread->unsampled;
    if (limit)
        time = (vms_duration){vms__min(time.wall_ns, limit->wall_ns),
                              vms__min(time.cpu_ns, limit->cpu_ns)};
    thread->unsampled.wall_ns -= time.wall_ns;
    thread->unsampled.cpu_ns -= time.cpu_ns;
    return time;
}

static void record_sample(vms_thread *thread, const vms_location *stack, size_t depth,
                          vms_duration time) {
    bool has_calls = thread->recording->features & VMS_RECORD_CALLS;
    const vms__node *node =
        has_calls ? VMS__ACQUIRE(thread->head.current) : node_for_stack(thread, stack, depth);
    if (vms__is_outside(node))
        return;
    if (!has_calls)
        vms__charge(node, time);
    vms_location place = place_of_stack(stack, depth);
    vms__detail key = {.node = node,
                       .line = place.line,
                       .label_and_variant = VMS__KEY(0, place.tier),
                       .fn_and_kind = VMS__KEY(place.fn, VMS__DETAIL_SAMPLE)};
    vms__thread_add_detail(thread, &thread->samples, &key, 1, time.wall_ns);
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
    vms_duration time = take_unsampled(thread, limit);
    bool weighs = time.wall_ns || time.cpu_ns;
    if (weighs)
        record_sample(thread, stack, depth, time);
    /* The trace is the owner's alone, so it lacks the samples that other threads take. */
    bool traced = weighs && (thread->recording->features & VMS_RECORD_TRACE) &&
                  thread->os_thread == vms__os_thread();
    pthread_mutex_unlock(&thread->lock);
    if (traced && vms__event_begin(thread)) {
        vms_location place = place_of_stack(stack, depth);
        VMS__TRACE(thread, VMS__EVENT_SAMPLE, place.fn, place.line, place.tier);
    }
}

void vms_locate(vms_thread *thread, const vms_location *stack, size_t depth) {
    const uint32_t relevant = VMS__MODE_NO_CALLS | VMS__MODE_STOPPED | VMS__MODE_PAUSED;
    if (!thread || (vms__thread_mode(thread) & relevant) != VMS__MODE_NO_CALLS)
        return;
    pthread_mutex_lock(&thread->lock);
    thread->located = node_for_stack(thread, stack, depth);
    thread->located_fn = place_of_stack(stack, depth).fn;
    pthread_mutex_unlock(&thread->lock);
}

void vms_phase_estimate(vms_thread *thread, vms_fn phase, vms_duration time) {
    if (!takes_samples(thread) || !(thread->recording->features & VMS_RECORD_CALLS))
        return;
    vms__detail key = {.node = VMS__ACQUIRE(thread->head.current),
                       .fn_and_kind = VMS__KEY(phase, VMS__DETAIL_PHASE_ESTIMATE)};
    pthread_mutex_lock(&thread->lock);
    if (!vms__is_outside(key.node) && key.node != thread->tree.profiler)
        vms__thread_add_detail(thread, &thread->samples, &key, time.cpu_ns, time.wall_ns);
    pthread_mutex_unlock(&thread->lock);
}

void vms_sample_address(vms_thread *thread, uintptr_t address) {
    vms_location found;
    if (thread)
        VMS__POKE(thread->sampled_key, vms_code_find(address, &found)
                                           ? VMS__KEY(found.fn, found.tier)
                                           : VMS__KEY(VMS_FN_UNKNOWN, VMS_TIER_NATIVE));
}

void vms__sample_pending_address(vms_thread *thread) {
    uint32_t key = VMS__PEEK(thread->sampled_key) ? VMS__TAKE(thread->sampled_key) : 0;
    if (!key || !(thread->recording->features & VMS_RECORD_SAMPLES))
        return;
    vms_duration on_cpu = {thread->unsampled.cpu_ns, thread->unsampled.cpu_ns};
    record_sample(thread, &(vms_location){VMS__KEY_FN(key), VMS__KEY_TIER(key), 0}, 1,
                  take_unsampled(thread, &on_cpu));
}
