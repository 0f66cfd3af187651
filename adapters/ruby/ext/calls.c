#include "calls.h"

#include "fibers.h"
#include "functions.h"
#include "global_lock.h"
#include "headroom.h"
#include "vm_fiber.h"

#define ENTRIES (RUBY_EVENT_CALL | RUBY_EVENT_B_CALL | RUBY_EVENT_C_CALL | RUBY_EVENT_CLASS)
#define EXITS (RUBY_EVENT_RETURN | RUBY_EVENT_B_RETURN | RUBY_EVENT_C_RETURN | RUBY_EVENT_END)

/* Where the last event came from. One comparison finds a switch of thread or of fiber. */
static struct {
    const vm_context *context; /* NULL sends the next event the slow way. */
    vms_thread *recorded;      /* Not NULL while `context` is set. */
    thread *state;
    uintptr_t roomy_stack; /* The machine stack has room down to this address. */
} last;

static bool hooked;

/* Drops the frames from `frame` inwards. The recorder's own tokens are above every address. */
static void leave_from(vms_thread *recorded, const vm_frame *frame) {
    /* A recorder that has stopped drops no frame. */
    for (uintptr_t top, left = 0;
         (top = vms_top_frame(recorded)) <= (uintptr_t)frame && top != left; left = top)
        vms_exit(recorded, top);
}

/* The innermost frame of a region or a request from `frame` outwards, or else the bottom. */
static const vm_frame *region_around(const vm_context *context, const vm_frame *frame) {
    while (frame < vm_bottom(context) && function_role_of(function_of_frame(frame)) != ROLE_REGION)
        frame++;
    return frame;
}

/* Makes `innermost` the top of the recorder's stack. The frames that this adds began with no event:
 * before the recording, or as top-level code. */
static void synchronise(vms_thread *recorded, const vm_context *context,
                        const vm_frame *innermost) {
    leave_from(recorded, innermost - 1);
    uintptr_t top = vms_top_frame(recorded);
    const vm_frame *known = vm_bottom(context);
    if (top < (uintptr_t)known)
        known = (const vm_frame *)top;
    else if (top > INTPTR_MAX && top != VMS_FRAME_BASE)
        known = region_around(context, innermost);
    for (const vm_frame *frame = known - 1; frame >= innermost; frame--) {
        function found = function_of_frame(frame);
        if (function_id(found))
            vms_reenter(recorded, function_id(found), function_tier(found), (uintptr_t)frame);
    }
}

static bool follow(vm_context *context) {
    thread *state = threads_current(), *previous = last.state;
    last.context = NULL;
    if (previous && previous != state) {
        global_lock_handed_over(previous, state);
        threads_end_if_dead(previous);
    }
    last.state = state;
    if (!state || !state->recorded)
        return false;
    fibers_follow(state, context);
    last.recorded = state->recorded;
    last.roomy_stack = UINTPTR_MAX;
    last.context = state->jumping ? NULL : context;
    return true;
}

static void enter(const vm_event *event) {
    /* A C method's event comes before its frame. */
    const vm_frame *frame = event->frame - (event->flag == RUBY_EVENT_C_CALL);
    if (event->flag == RUBY_EVENT_B_CALL && frame->env[VM_ENV_FLAGS] & VM_FLAG_DEFINE_METHOD)
        return;
    function callee = function_of_event(event);
    if (!function_id(callee))
        return;
    synchronise(last.recorded, event->context, frame + 1);
    vms_enter(last.recorded, function_id(callee), function_tier(callee), (uintptr_t)frame);
    if (function_role_of(callee) == ROLE_JUMPS) {
        last.state->jumping = (uintptr_t)frame;
        last.context = NULL;
    }
}

static void leave_c_method(const vm_event *event) {
    const vm_frame *frame = event->frame;
    uintptr_t top = vms_top_frame(last.recorded);
    if (last.state->jumping && event->id == rb_intern("callcc")) {
        /* The stack is now the one that the continuation saved, and may have nothing in common. */
        last.state->jumping = 0;
        leave_from(last.recorded, vm_bottom(event->context));
        vms_unwind_to(last.recorded, VMS_FRAME_BASE);
        synchronise(last.recorded, event->context, frame);
        return;
    }
    /* The event comes after the frame has gone, unless an exception is passing through. */
    bool unwinding = top == (uintptr_t)frame &&
                     vm_kind_of(frame->env[VM_ENV_FLAGS]) == VM_FRAME_C &&
                     ((const vm_method *)frame->env[VM_ENV_ENTRY])->called_id == event->called_id;
    leave_from(last.recorded, unwinding ? frame : frame - 1);
    if (vms_top_frame(last.recorded) > last.state->jumping)
        last.state->jumping = 0;
}

static void record_event(const void *argument) {
    const vm_event *event = argument;
    if (event->context != last.context && !follow(event->context))
        return;
    if (event->flag & ENTRIES)
        enter(event);
    else if (event->flag == RUBY_EVENT_C_RETURN)
        leave_c_method(event);
    else if (event->flag & EXITS)
        leave_from(last.recorded, event->frame);
    else if (!last.state->jumping) /* The fiber may have had no saved stack. */
        synchronise(last.recorded, event->context, event->frame);
}

/* Ruby keeps an event on the machine stack, so its address says how deep that is. */
__attribute__((noinline)) static void on_unusual_event(const vm_event *event) {
    headroom_call(record_event, event);
    if ((uintptr_t)event < last.roomy_stack && event->context == last.context &&
        !headroom_is_short())
        last.roomy_stack = (uintptr_t)event;
}

static void on_event(VALUE unused, const vm_event *event) {
    (void)unused;
    rb_event_flag_t flag = event->flag;
    const vm_frame *frame = event->frame;
    vms_thread *recorded = last.recorded;
    if (VMS_UNLIKELY(event->context != last.context || (uintptr_t)event < last.roomy_stack) ||
        !recorded) {
        on_unusual_event(event);
        return;
    }
    uintptr_t top = vms_top_frame(recorded);
    if (flag & EXITS) {
        if (VMS_LIKELY(top == (uintptr_t)(frame - (flag == RUBY_EVENT_C_RETURN))))
            vms_exit(recorded, top);
        else
            on_unusual_event(event);
        return;
    }
    function callee;
    if (flag == RUBY_EVENT_C_CALL) {
        callee = cache_get(event->owner, event->id);
        frame--;
    } else if (flag == RUBY_EVENT_CALL) {
        callee = function_known(VM_FRAME_METHOD, frame->iseq, frame->env[VM_ENV_ENTRY]);
    } else {
        callee = flag == RUBY_EVENT_B_CALL ? function_known(VM_FRAME_BLOCK, frame->iseq, 0) : 0;
    }
    if (VMS_LIKELY(callee && !function_role_of(callee) && top == (uintptr_t)(frame + 1)))
        vms_enter(recorded, function_id(callee), function_tier(callee), (uintptr_t)frame);
    else
        on_unusual_event(event);
}

bool calls_enabled(void) { return hooked; }

void calls_enable(bool enabled) {
    if (enabled == hooked)
        return;
    last.context = NULL;
    last.state = NULL;
    if (enabled)
        vm_hook_add(on_event, ENTRIES | EXITS | RUBY_EVENT_FIBER_SWITCH);
    else
        vm_hook_remove(on_event);
    hooked = enabled;
}

/* The regions of the thread's first fiber go on, under the frames of `context` unless it is NULL.
 */
static void rebuild(vms_thread *recorded, const vm_context *context) {
    size_t most = context ? (size_t)(vm_bottom(context) - context->frame) : 0, count = 0;
    vms_running_frame *frames = most ? malloc(most * sizeof *frames) : NULL;
    for (size_t at = 0; frames && at < most; at++) {
        function found = function_of_frame(context->frame + at);
        frames[count] = (vms_running_frame){function_id(found), function_tier(found),
                                            (uintptr_t)(context->frame + at)};
        count += frames[count].fn != 0;
    }
    vms_stack_rebuild(recorded, frames, count);
    free(frames);
}

/* A blocked thread has no events for now, and its time must still go to the call it is in. */
void calls_catch_up(void) {
    fibers_forget();
    for (thread *state = threads_all; state; state = state->next) {
        vm_context *context = thread_context(state);
        bool has_frames = state->recorded && context->frame && context != session.booting;
        state->jumping = 0;
        rebuild(state->recorded, has_frames && vm_fiber_is_root(context) ? context : NULL);
        if (has_frames) {
            fibers_follow(state, context);
            synchronise(state->recorded, context, context->frame);
        }
    }
}

void calls_synchronise(thread *state, vm_context *context) {
    if (VMS_LIKELY(vms_top_frame(state->recorded) == (uintptr_t)context->frame) || !hooked ||
        !state->recorded || !context->frame)
        return;
    fibers_follow(state, context);
    /* A C method that has been announced and has no frame yet stays. */
    if (vms_top_frame(state->recorded) != (uintptr_t)(context->frame - 1))
        synchronise(state->recorded, context, context->frame);
}

void calls_forget(const thread *state) {
    if (last.state == state) {
        last.context = NULL;
        last.state = NULL;
    }
}

void calls_leave_to_region(thread *state) {
    const vm_context *context = thread_context(state);
    if (hooked)
        synchronise(state->recorded, context, region_around(context, context->frame) + 1);
}
