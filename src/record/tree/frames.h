/* A thread's stack, and what every probe that leaves the inline path starts with. Owner only.
 *
 * A floor is a frame that marks the bottom of a stack. Frame 0 is one, and so is the frame under
 * each running coroutine. A floor has the node of the frame below it, and no search for a token
 * goes past one. */
#ifndef VMSCOPE_RECORD_TREE_FRAMES_H
#define VMSCOPE_RECORD_TREE_FRAMES_H

#include "record/sampling/ticks.h"
#include "record/thread.h"
#include "record/trace/trace.h"

#define VMS__TOKEN_REGION (VMS__TOKEN_FLOOR - 1)
#define VMS__TOKEN_PHASE (VMS__TOKEN_FLOOR - 2)

static inline bool vms__is_span(uintptr_t token) {
    return token == VMS__TOKEN_REGION || token == VMS__TOKEN_PHASE;
}

static inline void vms__charge_exact(vms_thread *thread) {
    if (VMS_UNLIKELY(thread->moment > VMS__PEEK(thread->charged_until) + VMS__SHORT_STRETCH_NS))
        vms__settle_own(thread);
    uint64_t elapsed = vms__claim_time(thread, thread->moment);
    const vms__node *node = VMS__PEEK(thread->head.current);
    if (!vms__is_outside(node) && VMS__PEEK(thread->timed))
        VMS__BUMP(vms__figures_of(node)->exact_ns, elapsed);
}

/* Brings the exact clock and the trace up to date. False when the probe has nothing to do. */
static inline bool vms__probe_begin(vms_thread *thread) {
    if (!thread)
        return false;
    uint32_t mode = thread->mode = vms__thread_mode(thread);
    if (VMS_LIKELY(!(mode & (VMS__MODE_STOPPED | VMS__MODE_EXACT))))
        return true;
    if (mode & VMS__MODE_STOPPED)
        return false;
    thread->moment = vms__fast_clock_read(&thread->recording->fast_clock);
    if (!(mode & (VMS__MODE_PAUSED | VMS__MODE_NO_CALLS)))
        vms__charge_exact(thread);
    bool tracing = (mode & (VMS__MODE_TRACING | VMS__MODE_PAUSED)) == VMS__MODE_TRACING;
    if (VMS_UNLIKELY(tracing != thread->trace.on))
        vms__trace_switch(thread, tracing);
    return true;
}

/* The same, for a probe that leaves the stack alone and so needs the clock only for the trace. */
static inline bool vms__event_begin(vms_thread *thread) {
    if (!thread)
        return false;
    uint32_t mode = thread->mode = vms__thread_mode(thread);
    if (VMS_UNLIKELY((mode & VMS__MODE_TRACING) || thread->trace.on))
        return vms__probe_begin(thread);
    return !(mode & VMS__MODE_STOPPED);
}

static inline void vms__forget_location(vms_thread *thread) {
    thread->located = NULL;
    thread->located_place = 0;
    thread->is_located_natively = false;
}

/* The node that an event belongs to, or NULL if it is not recorded. It uses the location up. */
static inline const vms__node *vms__event_node(vms_thread *thread) {
    const vms__node *node = thread->located ? thread->located : thread->head.top->node;
    vms__forget_location(thread);
    return (thread->mode & VMS__MODE_PAUSED) || vms__is_outside(node) ? NULL : node;
}

/* Bracket a probe that may change the stack also when calls are not recorded. Samplers on other
 * threads then share the tree, so the thread's lock is held in between. */
bool vms__stack_edit_begin(vms_thread *thread);
void vms__stack_edit_end(vms_thread *thread);

/* Tells samplers which spans are open. Ending an edit does this. */
void vms__refresh_spans(vms_thread *thread);

typedef enum vms__entry {
    VMS__ENTRY_CALL,
    VMS__ENTRY_REENTER, /* Not a call, though the VM's hook costs as much. */
    VMS__ENTRY_RESTORE  /* Neither a call nor a cost, and no question for the dynamic rule. */
} vms__entry;

/* The node for `key` under `parent`, which may be an outside node; never NULL. Past a limit it is
 * under (truncated). `accepted` skips the entry filter. */
vms__node *vms__node_under(vms_thread *thread, vms__node *parent, uint32_t key, vms__entry entry,
                           bool accepted);

/* Pushes a frame for a child of `parent`, which is usually the top frame's node. */
void vms__push(vms_thread *thread, vms__node *parent, vms__saved_frame frame, vms__entry entry);

/* Pops until `keep` is on top. `how` is the trace's event for each frame; 0 is a return. */
void vms__pop_to(vms_thread *thread, vms__frame *keep, vms__event_kind how);

/* The innermost frame above the nearest floor that is not a span, or else that floor. */
vms__frame *vms__innermost_call(vms_thread *thread);
vms__frame *vms__innermost_floor(vms_thread *thread);

static inline void vms__count_unmatched(vms_thread *thread) {
    if (!(thread->mode & VMS__MODE_PAUSED))
        vms__thread_lose(thread, VMS__LOSS_UNMATCHED, 1);
}

/* Replaces the frames of `into` with those above `keep`, which stay on the thread. */
void vms__frames_save(vms_thread *thread, const vms__frame *keep, vms_stack *into);
void vms__frames_restore(vms_thread *thread, const vms_stack *stack);

/* The stacks that have been saved so far are put back with their spans and floors alone. */
void vms__outdate_saved_stacks(void);

/* Puts back the frames that a probe has kept in the thread's `scratch`. */
void vms__frames_restore_scratch(vms_thread *thread);

/* As vms_stack_suspend, for all the coroutines from `floor` up. */
void vms__stack_suspend_from(vms_thread *thread, vms__frame *floor, vms_stack *into);

uint64_t vms__new_stack_id(void);

/* Frees what a stack holds, and leaves it empty. */
void vms__stack_clear(vms_stack *stack);

#endif
