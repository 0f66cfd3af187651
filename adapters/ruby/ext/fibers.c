#include "fibers.h"

#include <stdlib.h>

/* Nothing says when a suspended fiber is freed, so saved stacks are dropped at this number. A fiber
 * that runs again has its frames read from Ruby, and loses only its id in the trace. */
enum { MAX_SAVED = 1024 };

/* Saved stacks, by the address of their fiber's context. */
static vms_map saved;

static bool free_stack(void *unused, vms_map_entry *entry) {
    (void)unused;
    vms_stack_free((vms_stack *)(uintptr_t)entry->value);
    return false;
}

static vms_stack *stack_of(const vm_context *context) {
    vms_stack *stack = (vms_stack *)(uintptr_t)vms_map_get(&saved, (uintptr_t)context, 0);
    if (stack)
        return stack;
    stack = vms_stack_new();
    if (stack && vms_map_put(&saved, (uintptr_t)context, 0, (uintptr_t)stack))
        return stack;
    vms_stack_free(stack);
    return NULL;
}

static void drop_stack(const vm_context *context) {
    vms_stack_free((vms_stack *)(uintptr_t)vms_map_remove(&saved, (uintptr_t)context, 0));
}

static vms_stack *stack_to_restore(const vm_context *context) {
    bool starting = context->frame >= vm_bottom(context);
    if (starting)
        drop_stack(context);
    return stack_of(context);
}

/* NULL for a fiber that has finished, which leaves nothing to save. */
static vms_stack *stack_to_save(thread *state) {
    const vm_context *context = state->fibers[--state->fiber_count];
    if (vms_top_frame(state->probe) <= INTPTR_MAX)
        return stack_of(context);
    drop_stack(context);
    return NULL;
}

static bool make_room(thread *state) {
    if (state->fiber_count < state->fiber_capacity)
        return true;
    size_t capacity = 2 * state->fiber_capacity + 4;
    vm_context **fibers = realloc(state->fibers, capacity * sizeof *fibers);
    if (fibers) {
        state->fibers = fibers;
        state->fiber_capacity = capacity;
    }
    return fibers;
}

static void suspend_innermost(thread *state) {
    vms_stack_suspend(state->probe, stack_to_save(state));
}

void fibers_follow(thread *state, vm_context *context) {
    size_t count = state->fiber_count;
    if (count && state->fibers[count - 1] == context)
        return;
    if (saved.count >= MAX_SAVED)
        vms_map_visit(&saved, free_stack, NULL);
    bool resumed = state->resuming == vms_top_frame(state->probe);
    state->resuming = 0;
    for (size_t kept = resumed ? 0 : count; kept > 0; kept--) {
        if (state->fibers[kept - 1] != context)
            continue;
        while (state->fiber_count > kept)
            suspend_innermost(state);
        return;
    }
    if (!make_room(state))
        return;
    if (count == 1 && !resumed) {
        vms_stack *from = stack_to_save(state);
        vms_stack_switch(state->probe, from, stack_to_restore(context));
    } else if (count) {
        if (!resumed)
            suspend_innermost(state);
        vms_stack_resume(state->probe, stack_to_restore(context));
    }
    state->fibers[state->fiber_count++] = context;
}

void fibers_forget(void) {
    vms_map_visit(&saved, free_stack, NULL);
    vms_map_clear(&saved);
    for (thread *state = threads_all; state; state = state->next)
        state->fiber_count = state->resuming = 0;
}
