/* The out-of-line half of the probes for calls and spans. */
#include "record/tasks/regions.h"
#include "record/tasks/requests.h"
#include "record/tree/frames.h"

static inline bool call_probe_begin(vms_thread *thread) {
    return thread && !(VMS__PEEK(thread->head.detour) & VMS__MODE_NO_CALLS) &&
           vms__probe_begin(thread);
}

/* NULL if the running coroutine has no such frame. */
static vms__frame *find_frame(vms_thread *thread, uintptr_t token) {
    vms__frame *frame = thread->head.top;
    while (frame->token != token && frame->token != VMS__TOKEN_FLOOR)
        frame--;
    return frame->token == VMS__TOKEN_FLOOR ? NULL : frame;
}

/* True if the event is taken to be about a frame that there was no room for. */
static bool pop_overflow(vms_thread *thread, uintptr_t token) {
    if (VMS_LIKELY(!thread->overflow) || (token && thread->head.top->token == token))
        return false;
    if (!--thread->overflow)
        vms__thread_set_mode(thread, VMS__MODE_OVERFLOW, false);
    return true;
}

/* The child mostly exists already, in another slot than the first one tried. This keeps that case
 * short. */
static inline bool enter_known_child(vms_thread *thread, uint32_t key, uintptr_t frame) {
    vms__thread_head *head = &thread->head;
    if (VMS__PEEK(head->detour) || head->top == head->last)
        return false;
    vms__node *child = vms__tree_find(head->top->node, key);
    if (!child)
        return false;
    VMS__BUMP(child->calls, 1);
    *++head->top = (vms__frame){child, frame};
    VMS__PUBLISH(head->current, child);
    return true;
}

void vms__enter(vms_thread *thread, uint32_t key, uintptr_t frame) {
    if (!enter_known_child(thread, key, frame) && call_probe_begin(thread))
        vms__push(thread, thread->head.top->node, (vms__saved_frame){frame, key, false},
                  VMS__ENTRY_CALL);
}

static inline void end_frame(vms_thread *thread, uintptr_t frame, vms__event_kind how) {
    if (!call_probe_begin(thread) || pop_overflow(thread, frame))
        return;
    vms__frame *found = find_frame(thread, frame);
    if (VMS_UNLIKELY(!found)) {
        vms__count_unmatched(thread);
        return;
    }
    if (found != thread->head.top)
        vms__pop_to(thread, found, VMS__EVENT_UNWIND);
    vms__pop_to(thread, found - 1, how);
}

void vms__exit(vms_thread *thread, uintptr_t frame) { end_frame(thread, frame, 0); }

void vms_unwind(vms_thread *thread, uintptr_t frame) {
    end_frame(thread, frame, VMS__EVENT_UNWIND);
}

bool vms__unwind_to(vms_thread *thread, uintptr_t frame) {
    if (!call_probe_begin(thread))
        return true;
    vms__frame *found =
        frame == VMS_FRAME_BASE ? vms__innermost_floor(thread) : find_frame(thread, frame);
    if (!found && thread->overflow)
        return true;
    vms__frame *keep = found ? found : vms__innermost_floor(thread);
    while (keep < thread->head.top && vms__is_span(keep[1].token))
        keep++;
    if (!found && keep < thread->head.top)
        vms__count_unmatched(thread);
    vms__pop_to(thread, keep, VMS__EVENT_UNWIND);
    return found != NULL;
}

void vms_tail_call(vms_thread *thread, vms_fn fn, vms_tier tier, uintptr_t frame) {
    if (!call_probe_begin(thread))
        return;
    vms__frame *replaced = vms__innermost_call(thread);
    /* What an accepted function calls is recorded, also when the call takes its place. */
    bool accepted = false;
    if (replaced->token == VMS__TOKEN_FLOOR) {
        vms__count_unmatched(thread);
    } else if (!pop_overflow(thread, 0)) {
        accepted = !vms__is_outside(replaced->node);
        vms__pop_to(thread, replaced - 1, VMS__EVENT_LEAVE);
    }
    vms__push(thread, thread->head.top->node,
              (vms__saved_frame){frame, VMS__KEY(fn, tier), accepted}, VMS__ENTRY_CALL);
}

void vms_reenter(vms_thread *thread, vms_fn fn, vms_tier tier, uintptr_t frame) {
    if (call_probe_begin(thread))
        vms__push(thread, thread->head.top->node,
                  (vms__saved_frame){frame, VMS__KEY(fn, tier), false}, VMS__ENTRY_REENTER);
}

vms_fn vms_current_fn(vms_thread *thread) {
    if (!thread)
        return 0;
    const vms__frame *frame = thread->head.top;
    while (frame > thread->frames && frame->token >= VMS__TOKEN_PHASE)
        frame--;
    return frame > thread->frames ? VMS__KEY_FN(frame->node->key) : 0;
}

/* A `start_ns` of 0 is now. */
static void begin_span(vms_thread *thread, vms_fn span, uint64_t start_ns) {
    if (!span || !vms__stack_edit_begin(thread))
        return;
    bool is_phase = vms_fn_get(span).kind == VMS_KIND_PHASE;
    vms__node *parent = thread->head.top->node;
    size_t depth = (size_t)(thread->head.top - thread->frames);
    if (is_phase && thread->located && !thread->timed_phase) {
        parent = thread->located;
        thread->phase_place = thread->located_place;
    }
    vms__forget_location(thread);
    vms__push(thread, parent,
              (vms__saved_frame){is_phase ? VMS__TOKEN_PHASE : VMS__TOKEN_REGION, span, false},
              VMS__ENTRY_CALL);
    if (!is_phase && thread->head.top > thread->frames + depth)
        vms__region_begin(thread, span, start_ns ? start_ns : vms_now_ns());
    vms__stack_edit_end(thread);
}

void vms_span_begin(vms_thread *thread, vms_fn span) { begin_span(thread, span, 0); }

void vms_region_begin_at(vms_thread *thread, vms_fn region, uint64_t start_ns) {
    begin_span(thread, region, start_ns);
}

bool vms_span_end(vms_thread *thread, vms_fn span) {
    vms__request_take_given(thread);
    if (!vms__stack_edit_begin(thread))
        return false;
    vms__frame *frame = thread->head.top;
    while (frame > thread->frames && !(vms__is_span(frame->token) && frame->node->key == span))
        frame--;
    bool found = frame > thread->frames;
    if (found) {
        vms__region_end(thread, frame);
        vms__frames_save(thread, frame, &thread->scratch);
        vms__pop_to(thread, frame, VMS__EVENT_LEAVE);
        vms__pop_to(thread, frame - 1, 0);
        vms__frames_restore_scratch(thread);
    }
    vms__stack_edit_end(thread);
    return found;
}
