#include "record/sampling/capture.h"

#include <string.h>

#include "os/thread_state.h"
#include "record/native/adoption.h"
#include "record/sampling/interrupts.h"

/* After a deep stack, the program runs this long for each of its frames before the next is walked
 * whole. That keeps the cost of samples at a few percent, whatever the depth. */
enum { REST_NS_PER_FRAME = 1000, USUAL_DEPTH = 128, RUN_TIME_PER_WALK_TIME = 2 };

static bool walk_frames(vms_thread *thread, vms__batch **batch, vms_walk *walk, size_t limit) {
    const vms_recording *recording = thread->recording;
    const vms_walk fresh = *walk;
    bool made_sense = true;
    for (size_t wanted = vms__min(USUAL_DEPTH, limit);
         vms__batch_reserve(batch, vms__walk_size(recording, wanted));
         wanted = vms__min(walk->capacity * 4, limit)) {
        size_t room = (*batch)->size - sizeof **batch - (*batch)->used - sizeof(vms__batched_walk);
        *walk = fresh;
        walk->frames = vms__batch_at(*batch, (*batch)->used)->frames;
        walk->capacity = vms__min(room / vms__frame_size(recording), limit);
        made_sense = recording->host.walk_stack(recording->host.context, thread, walk);
        if (!made_sense || !walk->is_cut || walk->capacity == limit ||
            walk->depth < walk->capacity / 2)
            break;
    }
    return made_sense && walk->frames && walk->depth <= walk->capacity;
}

/* Walks the stack into the free end of the batch. The result is not part of the batch until `used`
 * covers it. */
static vms__batched_walk *walk_into(vms_thread *thread, vms__batch **batch,
                                    const ucontext_t *registers, size_t limit) {
    const vms_recording *recording = thread->recording;
    if (!vms__batch_reserve(batch, sizeof(vms__batched_walk)))
        return NULL;
    vms__node *node = vms__thread_base(thread);
    vms_walk walk = {.registers = registers,
                     .address = registers ? vms__interrupted_address(registers) : 0,
                     .state = VMS_STATE_BLOCKED};
    bool is_whole = !recording->host.walk_stack || vms__thread_is_adopted(thread) ||
                    walk_frames(thread, batch, &walk, limit);
    vms__batched_walk *result = vms__batch_at(*batch, (*batch)->used);
    *result = (vms__batched_walk){.time_ns = vms_now_ns(),
                                  .node = node,
                                  .address = walk.address,
                                  .instances = vms__thread_instances(thread),
                                  .kind = VMS__WALK_FAILED,
                                  .state = (uint8_t)walk.state};
    if (!is_whole)
        return result;
    result->kind = walk.is_deferred ? VMS__WALK_DEFERRED : VMS__WALK_WHOLE;
    result->depth = (uint32_t)walk.depth;
    result->is_cut = walk.is_cut;
    if (walk.is_deferred)
        VMS__POKE(thread->sampler.wants_stack, 1);
    return result;
}

/* For the walk at the end of the batch, which this may move. */
static vms__batched_walk *add_machine_frames(vms_thread *thread, vms__batch **batch,
                                             vms__machine_state from, vms__stack_bounds own) {
    const vms_recording *recording = thread->recording;
    size_t start = (*batch)->used;
    (*batch)->used += vms__walk_size(recording, vms__batch_at(*batch, start)->depth);
    bool fits = vms__batch_reserve(batch, sizeof(vms__unwinding));
    (*batch)->used = start;
    vms__batched_walk *walk = vms__batch_at(*batch, start);
    if (!fits)
        return walk;
    vms__unwinding *unwinding = (vms__unwinding *)(void *)vms__machine_frames_of(recording, walk);
    vms__unwind(unwinding, from, own, vms__interpreter_module(recording));
    walk->is_unwound = unwinding->is_whole;
    walk->machine_depth = (uint16_t)unwinding->depth;
    memmove(unwinding, unwinding->frames, walk->machine_depth * sizeof(vms__machine_frame));
    return walk;
}

static bool wants_machine_frames(const vms_thread *thread, const vms__batched_walk *walk) {
    return (thread->recording->features & VMS_RECORD_NATIVE) && walk &&
           (walk->kind == VMS__WALK_WHOLE || walk->kind == VMS__WALK_DEFERRED);
}

/* A thread that has not slept since its last interrupt was off the CPU only for lack of a core. */
static uint64_t queued_since_last_interrupt(vms_thread *thread) {
    struct vms__last_interrupt before = thread->sampler.last;
    struct vms__last_interrupt now = {vms_now_ns(), vms__own_cpu_ns(), vms__own_sleeps()};
    thread->sampler.last = now;
    bool is_unbroken = before.sleeps == now.sleeps &&
                       before.wall_ns > VMS__PEEK(thread->sampler.clocks_started_ns);
    return is_unbroken ? vms__since(now.cpu_ns - before.cpu_ns, now.wall_ns - before.wall_ns) : 0;
}

/* The handler's own time counts towards the next interrupt. So at a high rate, walks that take a
 * whole period would leave the program none. */
static void skip_if_slow(vms_thread *thread, uint64_t end_ns) {
    vms__thread_sampler *sampler = &thread->sampler;
    if ((end_ns - sampler->last.wall_ns) * RUN_TIME_PER_WALK_TIME <
        thread->recording->sampler.period_ns)
        return;
    uint64_t cpu_ns = vms__own_cpu_ns();
    sampler->skip_until_cpu_ns = cpu_ns + (cpu_ns - sampler->last.cpu_ns) * RUN_TIME_PER_WALK_TIME;
}

static void capture_interrupted(vms_thread *thread, const ucontext_t *registers, uint64_t cpu_ns) {
    vms__thread_sampler *sampler = &thread->sampler;
    VMS__BUMP(sampler->interrupts, 1);
    if (sampler->skip_until_cpu_ns && vms__own_cpu_ns() < sampler->skip_until_cpu_ns) {
        sampler->skipped_cpu_ns += cpu_ns;
        return;
    }
    cpu_ns += sampler->skipped_cpu_ns;
    sampler->skip_until_cpu_ns = sampler->skipped_cpu_ns = 0;
    vms__batch *batch;
    /* An open phase is timed exactly. */
    if (VMS__PEEK(thread->timed_phase) || !vms__batch_borrow(thread, &batch)) {
        sampler->last.wall_ns = 0;
        return;
    }
    uint64_t queued_ns = queued_since_last_interrupt(thread);
    size_t deepest = thread->recording->options->max_depth;
    bool rests = sampler->last.wall_ns < sampler->rest_until_ns;
    vms__batched_walk *walk =
        walk_into(thread, &batch, registers, rests ? VMS__DEEP_STACK : deepest);
    if (walk) {
        if (rests && walk->is_cut) {
            walk->kind = VMS__WALK_STILL_DEEP;
            walk->depth = 0;
        }
        if (walk->depth > VMS__DEEP_STACK)
            sampler->rest_until_ns = walk->time_ns + (uint64_t)walk->depth * REST_NS_PER_FRAME;
        walk->cpu_ns = cpu_ns;
        walk->queued_ns = queued_ns;
        if (registers && wants_machine_frames(thread, walk))
            walk = add_machine_frames(thread, &batch, vms__machine_state_of(registers),
                                      sampler->own_stack);
        skip_if_slow(thread, walk->machine_depth ? vms_now_ns() : walk->time_ns);
        batch->used += vms__whole_walk_size(thread->recording, walk);
    } else {
        vms__thread_lose(thread, VMS__LOSS_SAMPLES, 1);
    }
    vms__batch_return(thread, batch);
}

void vms__capture_follow(vms_thread *thread) {
    if (!thread->recording->is_sampled)
        return;
    vms__interrupt_stop(&thread->sampler.interrupt);
    VMS__POKE(thread->sampler.clocks_started_ns, vms_now_ns());
    thread->sampler.bound_cpu_ns = 0;
    thread->sampler.skip_until_cpu_ns = 0;
    bool unwinds_here =
        (thread->recording->features & VMS_RECORD_NATIVE) && thread->os_thread == vms__os_thread();
    thread->sampler.own_stack = unwinds_here ? vms__own_stack() : (vms__stack_bounds){0};
    if (!thread->end_ns &&
        !(VMS__PEEK(thread->head.detour) & (VMS__MODE_STOPPED | VMS__MODE_FORKED)))
        vms__interrupt_start(thread, capture_interrupted);
}

vms__batched_walk *vms__capture_from_outside(vms_thread *thread, int os_thread) {
    vms_recording *recording = thread->recording;
    vms__batch **scratch = &recording->sampler.scratch;
    vms__batched_walk *walk = walk_into(thread, scratch, NULL, recording->options->max_depth);
    if (!wants_machine_frames(thread, walk))
        return walk;
    if (os_thread == VMS_OS_THREAD_SELF)
        return add_machine_frames(thread, scratch, vms__machine_state_here(), vms__own_stack());
    walk->is_unwound = os_thread == VMS_OS_THREAD_NONE;
    return os_thread > 0 && recording->sampler.has_private_descriptors
               ? add_machine_frames(thread, scratch, vms__os_sleeping_at(os_thread),
                                    (vms__stack_bounds){0})
               : walk;
}

void vms_stack_submit(vms_thread *thread, const void *frames, size_t depth) {
    vms__batch *batch;
    if (!thread || !VMS__PEEK(thread->sampler.wants_stack) || !vms__batch_borrow(thread, &batch))
        return;
    const vms_recording *recording = thread->recording;
    size_t kept = vms__min(depth, recording->options->max_depth);
    VMS__POKE(thread->sampler.wants_stack, 0);
    if (vms__batch_reserve(&batch, vms__walk_size(recording, kept))) {
        vms__batched_walk *walk = vms__batch_at(batch, batch->used);
        *walk = (vms__batched_walk){
            .kind = VMS__WALK_SUBMITTED, .depth = (uint32_t)kept, .is_cut = kept < depth};
        if (kept)
            memcpy(walk->frames, frames, kept * vms__frame_size(recording));
        batch->used += vms__walk_size(recording, kept);
    }
    vms__batch_return(thread, batch);
}
