#include "waits.h"

#include <string.h>

static const struct {
    const char *methods, *what;
} events[] = {{"Kernel#sleep Kernel.sleep", "the end of a sleep"},
              {"Thread::Mutex#sleep Thread::ConditionVariable#wait", "a ConditionVariable"},
              {"Thread::Queue#pop Thread::SizedQueue#pop", "an item of a Queue"},
              {"Thread::SizedQueue#push", "room in a SizedQueue"},
              {"Thread.stop", "Thread#wakeup"}};

/* 3.1 notes the holder's fiber, and 4.0 the serial number of its context. */
static bool holds(const ruby_stack *stack, uintptr_t mutex) {
    return vmd_word(mutex, 0) &&
           vmd_word(mutex, 0) ==
               vmd_word(stack->context, IN_VERSIONS(CONTEXT_FIBER, CONTEXT_SERIAL));
}

static void wait_for_mutex(ruby_stack *stack, const char *what, VALUE object, VALUE mutex,
                           const vmd_list *stacks) {
    stack->shown.wait = (vmd_wait){.kind = VMD_WAIT_LOCK, .what = what, .object = object};
    uintptr_t data = data_of(mutex, "mutex");
    VMD_EACH(ruby_stack, each, stacks)
        if (each != stack && holds(each, data))
            stack->other = each->shown.id;
}

/* A thread refers to a Mutex only while it waits for it. */
static VALUE mutex_in(uintptr_t thread) {
    for (ptrdiff_t at = THREAD_STATUS / WORD * WORD; at < THREAD_NAME; at += WORD)
        if (data_of(vmd_word(thread, at), "mutex"))
            return vmd_word(thread, at);
    return 0;
}

static bool explain_at(ruby_stack *stack, size_t index, const vmd_list *stacks) {
    const char *method = stack->shown.frames[index].name;
    VALUE receiver = stack->receivers[index];
    if (vmd_is(method, "Thread::Mutex#lock Thread::Mutex#synchronize")) {
        wait_for_mutex(stack, "Mutex", receiver, receiver, stacks);
    } else if (vmd_is(method, "Monitor#enter Monitor#synchronize")) {
        wait_for_mutex(stack, "Monitor", receiver,
                       vmd_word(data_of(receiver, "monitor"), MONITOR_MUTEX), stacks);
    } else if (vmd_is(method, "Thread#join Thread#value")) {
        stack->shown.wait = (vmd_wait){.kind = VMD_WAIT_END, .what = "a thread"};
        stack->other = data_of(receiver, "VM/thread");
    } else {
        for (size_t i = 0; i < sizeof events / sizeof *events; i++)
            if (vmd_is(method, events[i].methods))
                stack->shown.wait = (vmd_wait){.kind = VMD_WAIT_EVENT, .what = events[i].what};
    }
    return stack->shown.wait.kind;
}

static bool is_method(const char *name, const char *methods) {
    const char *mark = strrchr(name, '#');
    return mark && vmd_is(mark + 1, methods);
}

/* A fiber waits inside a method of its scheduler, and the caller of that says for what. */
static void explain_fiber(ruby_stack *stack, const vmd_list *stacks) {
    const vmd_frame *frames = stack->shown.frames;
    for (size_t i = 1; i < stack->shown.depth && i < KEPT_RECEIVERS; i++) {
        if (is_method(frames[i - 1].name, "block kernel_sleep") && explain_at(stack, i, stacks))
            break;
        if (is_method(frames[i - 1].name, "io_wait io_read io_write")) {
            stack->shown.wait = (vmd_wait){.kind = VMD_WAIT_EVENT, .what = "input or output"};
            break;
        }
    }
    stack->shown.wait.may_time_out = true;
    if (!stack->shown.wait.kind)
        stack->shown.state =
            vmd_is(frames[0].name, "Fiber#resume") ? "resuming another fiber" : "suspended";
}

void waits_explain(ruby_stack *stack, const vmd_list *stacks) {
    if (stack->shown.thread) {
        explain_fiber(stack, stacks);
        return;
    }
    /* After a ConditionVariable, a thread may wait to get its Mutex back. */
    VALUE mutex = mutex_in(stack->thread);
    if (stack->shown.depth)
        explain_at(stack, 0, stacks);
    if (mutex && stack->shown.wait.kind != VMD_WAIT_LOCK)
        wait_for_mutex(stack, "Mutex", mutex, mutex, stacks);
    stack->shown.wait.may_time_out =
        stack->shown.wait.kind != VMD_WAIT_LOCK &&
        (vmd_word(stack->thread, THREAD_STATUS) & STATUS_BITS) != STATUS_ASLEEP_FOR_EVER;
}
