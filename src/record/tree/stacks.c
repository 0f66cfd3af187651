#include <stdlib.h>

#include "os/errno_guard.h"
#include "record/tasks/regions.h"
#include "record/tree/frames.h"

static uint64_t last_stack_id;

uint64_t vms__new_stack_id(void) { return VMS__ADD(last_stack_id, 1); }

void vms__stack_clear(vms_stack *stack) {
    vms__regions_clear(&stack->regions);
    free(stack->regions.all);
    free(stack->frames);
    *stack = (vms_stack){.id = stack->id};
}

vms_stack *vms_stack_new(void) {
    VMS__KEEP_ERRNO;
    vms_stack *stack = calloc(1, sizeof *stack);
    if (stack)
        stack->id = vms__new_stack_id();
    return stack;
}

void vms_stack_free(vms_stack *stack) {
    if (stack)
        vms__stack_clear(stack);
    free(stack);
}

static void capture_above(vms_thread *thread, const vms__frame *keep, vms_stack *into) {
    if (!into)
        return;
    vms__frames_save(thread, keep, into);
    VMS__TRACE(thread, VMS__EVENT_CAPTURE, into->id);
}

static void restore_on_top(vms_thread *thread, const vms_stack *stack) {
    if (!stack)
        return;
    VMS__TRACE(thread, VMS__EVENT_RESTORE, stack->id);
    vms__frames_restore(thread, stack);
}

/* A floor with nothing on it changes nothing that samplers see, so it needs no lock. Without calls,
 * that is most turns of most tasks. */
static bool begin_edit(vms_thread *thread, bool is_bare_floor) {
    return is_bare_floor ? vms__probe_begin(thread) : vms__stack_edit_begin(thread);
}

void vms_stack_resume(vms_thread *thread, const vms_stack *stack) {
    bool is_bare_floor = !stack || !stack->count;
    if (!begin_edit(thread, is_bare_floor))
        return;
    vms__push(thread, thread->head.top->node, (vms__saved_frame){.token = VMS__TOKEN_FLOOR},
              VMS__ENTRY_RESTORE);
    restore_on_top(thread, stack);
    if (!is_bare_floor)
        vms__stack_edit_end(thread);
}

void vms__stack_suspend_from(vms_thread *thread, vms__frame *floor, vms_stack *into) {
    bool is_bare_floor = floor == thread->head.top;
    if (!begin_edit(thread, is_bare_floor))
        return;
    capture_above(thread, floor, into);
    /* With no resumer, the coroutine was already running when the recording started. */
    if (floor == thread->frames)
        vms__count_unmatched(thread);
    else
        floor--;
    vms__pop_to(thread, floor, into ? VMS__EVENT_LEAVE : VMS__EVENT_UNWIND);
    if (!is_bare_floor)
        vms__stack_edit_end(thread);
}

void vms_stack_suspend(vms_thread *thread, vms_stack *into) {
    if (thread)
        vms__stack_suspend_from(thread, vms__innermost_floor(thread), into);
}

void vms_stack_capture(vms_thread *thread, vms_stack *into) {
    if (vms__event_begin(thread))
        capture_above(thread, thread->frames, into);
}

void vms_stack_switch(vms_thread *thread, vms_stack *from, const vms_stack *to) {
    if (!vms__stack_edit_begin(thread))
        return;
    capture_above(thread, thread->frames, from);
    vms__pop_to(thread, thread->frames, from ? VMS__EVENT_LEAVE : VMS__EVENT_UNWIND);
    restore_on_top(thread, to);
    vms__stack_edit_end(thread);
}
