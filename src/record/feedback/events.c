/* Lock waits and the optimiser's events. */
#include "os/errno_guard.h"
#include "record/tree/frames.h"

void vms_lock_wait(vms_thread *thread, vms_label lock, uint64_t wait_ns) {
    if (!vms__event_begin(thread))
        return;
    uint32_t place = thread->located_place;
    vms__detail key = {.node = vms__event_node(thread),
                       .place = place,
                       .label_and_variant = lock,
                       .fn_and_kind = VMS__KEY(0, VMS__DETAIL_LOCK)};
    if (!key.node)
        return;
    if (thread->recording->features & VMS_RECORD_LOCKS)
        vms__thread_add_detail(thread, &thread->events, &key, 1, wait_ns);
    VMS__TRACE(thread, VMS__EVENT_LOCK_WAIT, lock, wait_ns);
}

/* Moves running frames to the nodes of their new tier, without counting a call. Native frames keep
 * their tier. */
static void change_tier(vms_thread *thread, bool all_frames, vms_tier tier) {
    vms__frame *keep = all_frames ? thread->frames : vms__innermost_call(thread);
    if (!all_frames && keep->token == VMS__TOKEN_FLOOR)
        return;
    keep -= !all_frames;
    vms_stack *moved = &thread->scratch;
    vms__frames_save(thread, keep, moved);
    for (vms__saved_frame *frame = moved->frames; frame < moved->frames + moved->count; frame++)
        if (frame->token < VMS__TOKEN_PHASE && VMS__KEY_TIER(frame->key) != VMS_TIER_NATIVE)
            frame->key = VMS__KEY(VMS__KEY_FN(frame->key), tier);

    bool traced = thread->trace.on;
    if (moved->count == 1 && !vms__is_outside(thread->head.top->node)) {
        VMS__TRACE(thread, VMS__EVENT_TIER, VMS__KEY_TIER(moved->frames[0].key));
        thread->trace.on = false;
    }
    vms__pop_to(thread, keep, VMS__EVENT_LEAVE);
    vms__frames_restore_scratch(thread);
    thread->trace.on = traced;
}

/* Adds to the thread's `events`. The caller is the thread's owner, or for the recording's
 * `reporter` holds that thread's lock. */
static void add_jit_event(vms_thread *thread, const vms__node *node, const vms_jit_event *event) {
    bool has_tier = event->kind <= VMS_JIT_ABORT || event->kind == VMS_JIT_COMPILED;
    vms__detail key = {.node = node,
                       .line = event->line,
                       .label_and_variant = VMS__KEY(event->reason, has_tier ? event->tier : 0),
                       .fn_and_kind = VMS__KEY(event->fn, (uint32_t)VMS__DETAIL_JIT + event->kind),
                       .cause_fn = event->cause_fn,
                       .cause_line = event->cause_line};
    vms__thread_add_detail(thread, &thread->events, &key, event->count, event->time_ns);
}

static vms_jit_event read_jit_event(const vms_jit_event *given) {
    vms_jit_event event;
    vms__copy_sized(&event, sizeof event, given);
    event.count = event.count ? event.count : 1;
    return event;
}

void vms_jit(vms_thread *thread, const vms_jit_event *given) {
    if (!given || !vms__probe_begin(thread))
        return;
    vms_jit_event event = read_jit_event(given);
    bool moves_frames = event.kind <= VMS_JIT_DEOPT_ALL && !event.fn;
    if (!event.fn)
        event.fn = thread->located ? thread->located_fn : vms_current_fn(thread);
    const vms__node *node = vms__event_node(thread);
    if (node && (thread->recording->features & VMS_RECORD_JIT))
        add_jit_event(thread, node, &event);
    if (node)
        VMS__TRACE(thread, VMS__EVENT_JIT, event.kind, event.fn, event.line, event.reason,
                   event.tier, event.count);
    if (moves_frames && !(thread->mode & VMS__MODE_NO_CALLS) && !thread->overflow)
        change_tier(thread, event.kind == VMS_JIT_DEOPT_ALL, event.tier);
}

static vms_thread *reporter_of(vms_recording *recording) {
    pthread_mutex_lock(&recording->roster);
    if (!recording->reporter && !(recording->mode & VMS__MODE_STOPPED)) {
        recording->reporter = vms__thread_begin_untimed(recording, "(optimiser)", NULL);
        vms_thread_mark_service(recording->reporter);
    }
    vms_thread *reporter = recording->reporter;
    pthread_mutex_unlock(&recording->roster);
    return reporter;
}

void vms_jit_report(vms_recording *recording, const vms_jit_event *given) {
    VMS__KEEP_ERRNO;
    if (!given || !vms__recording_ready(recording) || !(recording->features & VMS_RECORD_JIT))
        return;
    vms_thread *thread = reporter_of(recording);
    if (!thread) {
        vms__lose(&recording->notes, VMS__LOSS_DETAILS, 1);
        return;
    }
    if (vms__thread_mode(thread) & (VMS__MODE_STOPPED | VMS__MODE_PAUSED))
        return;
    vms_jit_event event = read_jit_event(given);
    event.fn = event.fn ? event.fn : VMS_FN_UNKNOWN;
    /* A frame of its own lets filters, and figures by function and line, find the event. */
    vms_location frame = {event.fn, VMS_TIER_UNKNOWN, event.line};
    pthread_mutex_lock(&thread->lock);
    vms__position end = vms__path_follow(thread, &thread->sampled_path,
                                         (vms__position){thread->sample_base, 0}, 0, &frame, 1);
    if (!vms__is_outside(end.node))
        add_jit_event(thread, end.node, &event);
    pthread_mutex_unlock(&thread->lock);
}

void vms_jit_declare(vms_recording *recording, uint32_t kinds) {
    if (recording)
        VMS__POKE(recording->jit_kinds, kinds);
}
