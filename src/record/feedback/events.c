/* Lock waits and the optimiser's events. */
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

/* Frames go to the nodes of their new tier, without a call. Native frames have no other tier. */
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

void vms_jit(vms_thread *thread, const vms_jit_event *given) {
    if (!given || !vms__probe_begin(thread))
        return;
    vms_jit_event event;
    vms__copy_sized(&event, sizeof event, given);
    bool moves_frames = event.kind <= VMS_JIT_DEOPT_ALL;
    vms_fn fn = event.fn ? event.fn : thread->located ? thread->located_fn : vms_current_fn(thread);
    uint64_t count = event.count ? event.count : 1;
    vms__detail key = {.node = vms__event_node(thread),
                       .line = event.line,
                       .label_and_variant = VMS__KEY(event.reason, moves_frames ? event.tier : 0),
                       .fn_and_kind = VMS__KEY(fn, (uint32_t)VMS__DETAIL_JIT + event.kind),
                       .cause_fn = event.cause_fn,
                       .cause_line = event.cause_line};
    if (key.node && (thread->recording->features & VMS_RECORD_JIT))
        vms__thread_add_detail(thread, &thread->events, &key, count, event.time_ns);
    if (key.node)
        VMS__TRACE(thread, VMS__EVENT_JIT, event.kind, fn, event.line, event.reason, event.tier,
                   count);
    if (moves_frames && !event.fn && !(thread->mode & VMS__MODE_NO_CALLS) && !thread->overflow)
        change_tier(thread, event.kind == VMS_JIT_DEOPT_ALL, event.tier);
}
