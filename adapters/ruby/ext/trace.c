#include "trace.h"

#include "calls.h"
#include "functions.h"
#include "headroom.h"

/* A function's arity plus two, or 1 if it takes a varying number, which no event reveals. */
static vms_map arities;
static bool hooked;

static int arity_of(const vm_event *event) {
    if (event->flag == RUBY_EVENT_C_CALL)
        return rb_mod_method_arity(event->owner, event->called_id);
    const vm_method *method = (const vm_method *)vm_method_in(event->frame->env[VM_ENV_ENTRY]);
    return method ? rb_mod_method_arity(method->owner, method->called_id) : -1;
}

static void record_event(const void *argument) {
    const vm_event *event = argument;
    thread *state = session.own_work ? NULL : threads_current();
    if (!state)
        return;
    if (event->flag == RUBY_EVENT_RAISE) {
        vms_trace_failure(state->recorded, class_label(rb_obj_class(event->data)));
        return;
    }
    vms_fn callee = function_id(function_of_event(event));
    uint64_t known = callee ? vms_map_get(&arities, callee, 0) : 1;
    if (!known) {
        int arity = arity_of(event);
        known = arity < 0 ? 1 : arity + 2;
        vms_map_put(&arities, callee, 0, known);
    }
    if (known > 1)
        vms_trace_arguments(state->recorded, known - 2);
}

static void on_event(VALUE unused, const vm_event *event) {
    (void)unused;
    headroom_call(record_event, event);
}

void trace_enable(bool enabled) {
    if (enabled && !hooked)
        vm_hook_add(on_event, RUBY_EVENT_CALL | RUBY_EVENT_C_CALL | RUBY_EVENT_RAISE);
    else if (!enabled && hooked)
        vm_hook_remove(on_event);
    hooked = enabled;
}
