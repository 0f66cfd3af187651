#include "generators.h"

#include "detour.h"
#include "session.h"

/* By frame. Python can drop a suspended generator without an event. Its entry then stays until a
 * new generator starts at the same address, so the heap's size bounds this map. */
static shared_map stacks;
static shared_map with_regions; /* Those of the frames that have begun one. */

bool generators_any_saved(void) { return detour_frames.with_saved_stack > 0; }

static vms_stack *stack_of(const py_frame *frame) {
    return (vms_stack *)shared_map_get(&stacks, (uintptr_t)frame, 0);
}

static void forget(const py_frame *frame) {
    vms_stack *stack = (vms_stack *)shared_map_remove(&stacks, (uintptr_t)frame, 0);
    if (!stack)
        return;
    vms_stack_free(stack);
    shared_map_remove(&with_regions, (uintptr_t)frame, 0);
    detour_frames.with_saved_stack--;
    detour_update();
}

static vms_stack *add(const py_frame *frame) {
    vms_stack *stack = vms_stack_new();
    if (!stack || !shared_map_put(&stacks, (uintptr_t)frame, 0, (uintptr_t)stack)) {
        vms_stack_free(stack);
        return NULL;
    }
    detour_frames.with_saved_stack++;
    detour_update();
    return stack;
}

void generators_start(py_thread *thread, const py_frame *frame) {
    forget(frame);
    vms_stack *stack = recording(VMS_RECORD_TRACE) ? add(frame) : NULL;
    if (stack)
        vms_stack_resume(thread->target, stack);
}

void generators_keep_regions(py_thread *thread) {
    const py_frame *frame = current_frame(thread->state);
    if (!frame || frame->owner != FRAME_OWNED_BY_GENERATOR)
        return;
    if (!stack_of(frame) && vms_top_frame(thread->own) == (uintptr_t)frame && add(frame)) {
        vms_exit(thread->own, (uintptr_t)frame);
        vms_stack_resume(thread->own, stack_of(frame));
        vms_reenter(thread->own, codes_of(frame)->fn, VMS_TIER_INTERP, (uintptr_t)frame);
    }
    if (stack_of(frame))
        shared_map_put(&with_regions, (uintptr_t)frame, 0, true);
}

bool generators_lend_regions(py_thread *thread, const py_frame *frame) {
    bool has_any = shared_map_get(&with_regions, (uintptr_t)frame, 0);
    if (has_any)
        vms_stack_resume(thread->own, stack_of(frame));
    return has_any;
}

/* To discard the copy at once would end its regions. */
void generators_take_back_regions(py_thread *thread) {
    vms_stack *copy = vms_stack_new();
    vms_stack_suspend(thread->own, copy);
    vms_stack_free(copy);
}

bool generators_resume(py_thread *thread, const py_frame *frame) {
    /* An exception thrown into a generator that never started finds a dead one's entry. */
    if (!code_has_begun(codes_of(frame), frame_position(frame)))
        forget(frame);
    const vms_stack *stack = stack_of(frame);
    if (stack)
        vms_stack_resume(thread->target, stack);
    return stack != NULL;
}

bool generators_leave(py_thread *thread, const py_frame *frame, frame_event event) {
    vms_stack *stack = stack_of(frame);
    if (!stack)
        return false;
    if (event == FRAME_YIELDS) {
        vms_stack_suspend(thread->target, stack);
    } else {
        frame_end(thread, (uintptr_t)frame, event);
        vms_stack_suspend(thread->target, NULL);
        forget(frame);
    }
    return true;
}

static bool free_entry(void *unused, vms_map_entry *entry) {
    (void)unused;
    vms_stack_free((vms_stack *)entry->value);
    return false;
}

void generators_forget_all(void) {
    shared_map_visit(&stacks, free_entry, NULL);
    shared_map_clear(&with_regions);
    detour_frames.with_saved_stack = 0;
}
