#include "fibers.h"

#include "../../common/arrays.h"
#include "functions.h"
#include "headroom.h"
#include "place.h"
#include "wrap.h"

#include <ruby/fiber/scheduler.h>
#include <stdlib.h>

typedef struct fiber {
    vms_task *task;
    const thread *owner;
    bool is_the_programs; /* It is not an Enumerator's, which is only ever a part of its resumer. */
    bool is_generator;    /* It has yielded a value, which no scheduler asks for. */
    request request;
} fiber;

typedef struct turn {
    vm_context *context;
    fiber *record; /* NULL for a fiber that is no task. */
    bool was_resumed, is_scheduled;
} turn;

/* By context. Another Ractor may sweep, so this needs cache_lock. */
static vms_map records;
static bool following, hooked;
static wrap_function original_initialize, original_set_scheduler;

static fiber *record_of(const vm_context *context) {
    cache_lock();
    fiber *record = (fiber *)(uintptr_t)vms_map_get(&records, (uintptr_t)context, 0);
    cache_unlock();
    return record;
}

static void free_record(fiber *record) {
    if (record)
        vms_task_free(record->task);
    free(record);
}

static void forget(const void *context) {
    cache_lock();
    fiber *record = (fiber *)(uintptr_t)vms_map_remove(&records, (uintptr_t)context, 0);
    cache_unlock();
    free_record(record);
}

static void on_free(const void *context) {
    if (following)
        headroom_call(forget, context);
}

static vms_fn entry_of(const vm_context *context) {
    const VALUE *env;
    VALUE code = vm_fiber_code(context, &env);
    return code ? function_id(function_of_block(code, env)) : 0;
}

static fiber *new_record(thread *state, const vm_context *context, uint32_t flags) {
    vms_fn entry = entry_of(context);
    fiber *record = malloc(sizeof *record);
    if (record)
        *record = (fiber){.task = vms_task_new(state->recorded, entry, flags),
                          .owner = state,
                          .is_the_programs = entry || !(flags & VMS_TASK_ADOPTED)};
    cache_lock();
    bool added =
        record && record->task && vms_map_put(&records, (uintptr_t)context, 0, (uintptr_t)record);
    cache_unlock();
    if (!added) {
        free_record(record);
        return NULL;
    }
    state->has_tasks = true;
    vm_fiber_watch_free(context, on_free);
    return record;
}

static void enter(thread *state, turn *next) {
    if (!next->record)
        return;
    /* Ruby knows this only of the fiber that is running, which stands for those around it. */
    next->is_scheduled = next->record->is_the_programs && !next->record->is_generator &&
                         RTEST(rb_fiber_scheduler_current_for_thread(state->value));
    if (next->is_scheduled || !next->was_resumed)
        vms_task_enter_apart(state->recorded, next->record->task);
    else
        vms_task_enter(state->recorded, next->record->task);
}

static void begin_turn(thread *state, turn *next) {
    next->record = record_of(next->context);
    next->was_resumed = vm_fiber_resumer(next->context);
    next->is_scheduled = false;
    /* Samples need no task for an Enumerator, whose switches are many and cheap. */
    if (!next->record &&
        (session_records(VMS_RECORD_CALLS) || !next->was_resumed || entry_of(next->context)))
        next->record = new_record(state, next->context, VMS_TASK_ADOPTED);
    enter(state, next);
}

static bool is_inside_scheduler(const vm_context *context) {
    VALUE scheduler = rb_fiber_scheduler_get();
    for (const vm_frame *frame = context->frame; frame < vm_bottom(context); frame++)
        if (frame->self == scheduler)
            return true;
    return false;
}

static bool has_yielded_a_value(const turn *ended, const vm_context *next) {
    return ended->was_resumed && !vm_fiber_resumer(ended->context) &&
           vm_fiber_values_received(next) > 0 && !is_inside_scheduler(ended->context);
}

/* `innermost` is the last of the fibers that ran on top of this one, and are suspended with it. */
static void end_turn(thread *state, const turn *ended, const vm_context *innermost,
                     const vm_context *next) {
    if (!ended->record)
        return;
    if (!RTEST(rb_fiber_alive_p(vm_fiber_object(ended->context)))) {
        vms_task_finish(state->recorded);
        forget(ended->context);
        return;
    }
    ended->record->is_generator |= ended->is_scheduled && has_yielded_a_value(ended, next);
    if (!ended->is_scheduled || ended->record->is_generator) {
        vms_task_park(state->recorded);
        return;
    }
    size_t depth;
    const vms_location *stack = place_stack(innermost, ended->context, &depth);
    vms_task_await(state->recorded, stack, depth);
}

static void end_turns(thread *state, size_t kept, const vm_context *next) {
    for (const vm_context *innermost = NULL; state->turn_count > kept;) {
        const turn *ended = &state->turns[--state->turn_count];
        innermost = innermost ? innermost : ended->context;
        end_turn(state, ended, innermost, next);
        if (ended->is_scheduled || vm_fiber_resumer(ended->context) == NULL)
            innermost = NULL;
    }
}

/* How many turns go on if `context` runs, or has resumed what does. Ruby switches one step at a
 * time, and anything else ends them all. */
static size_t turns_up_to(const thread *state, const vm_context *context) {
    for (size_t count = state->turn_count; count && count + 1 >= state->turn_count; count--)
        if (state->turns[count - 1].context == context)
            return count;
    return 0;
}

static const vm_context *outermost_fiber(const thread *state) {
    for (size_t count = state->turn_count; count; count--)
        if (state->turns[count - 1].is_scheduled)
            return state->turns[count - 1].context;
    return NULL;
}

void fibers_follow(thread *state, vm_context *context) {
    size_t kept = 0, added = 0, count = state->turn_count;
    if (!following || !state->recorded ||
        (count ? state->turns[count - 1].context == context : vm_fiber_is_root(context)))
        return;
    for (const vm_context *at = context;
         at && !vm_fiber_is_root(at) && !(kept = turns_up_to(state, at)); at = vm_fiber_resumer(at))
        added++;
    end_turns(state, kept, context);
    if (!GROW(state->turns, state->turn_capacity, kept + added))
        added = 0;
    for (size_t at = kept + added; at > kept; context = vm_fiber_resumer(context))
        state->turns[--at].context = context;
    while (state->turn_count < kept + added)
        begin_turn(state, &state->turns[state->turn_count++]);
    state->outermost_fiber = outermost_fiber(state);
}

request *fibers_own_regions(thread *state) {
    fibers_follow(state, thread_context(state));
    if (!state->turn_count)
        return &state->request;
    turn *running = &state->turns[state->turn_count - 1];
    if (!running->record) {
        running->record = new_record(state, running->context, VMS_TASK_ADOPTED);
        enter(state, running);
    }
    return running->record ? &running->record->request : NULL;
}

static void follow_switch(const void *argument) {
    thread *state = threads_current();
    if (!state)
        return;
    state->in_hook = true;
    fibers_follow(state, ((const vm_event *)argument)->context);
    state->in_hook = false;
}

static void on_switch(VALUE unused, const vm_event *event) {
    (void)unused;
    if (following)
        headroom_call(follow_switch, event);
}

static void hook(void) {
    if (!hooked)
        vm_hook_add(on_switch, RUBY_EVENT_FIBER_SWITCH);
    hooked = true;
}

void fibers_need(void) {
    hook();
    following = true;
}

static void note_new_fiber(const void *context) {
    thread *state = threads_current();
    if (!state || !state->recorded)
        return;
    state->in_hook = true;
    fibers_follow(state, thread_context(state));
    place_next_event(state, thread_context(state));
    if (!record_of(context))
        new_record(state, context, 0);
    state->in_hook = false;
}

static VALUE initialize_fiber(int count, const VALUE *arguments, VALUE self) {
    VALUE result = original_initialize.variadic(count, arguments, self);
    if (following && session_in_main_ractor())
        headroom_call(note_new_fiber, vm_fiber_context(self));
    return result;
}

static void note_loop(const void *state) {
    if (fibers_own_regions((thread *)state))
        vms_task_runs_loop(((const thread *)state)->recorded);
}

static VALUE set_scheduler(VALUE self, VALUE scheduler) {
    VALUE result = original_set_scheduler.unary(self, scheduler);
    if (!NIL_P(scheduler) && threads_recorded()) {
        fibers_need();
        headroom_call(note_loop, threads_current());
    }
    return result;
}

static VALUE wrap_methods(VALUE unused) {
    VALUE klass = rb_path2class("Fiber");
    wrap(klass, "initialize", -1, (wrap_function){.variadic = initialize_fiber},
         &original_initialize);
    wrap(rb_singleton_class(klass), "set_scheduler", 1, (wrap_function){.unary = set_scheduler},
         &original_set_scheduler);
    return unused;
}

void fibers_start(void) {
    session_run(wrap_methods, Qnil);
    /* Older versions throw all compiled code away whenever such a hook is added. */
    if (!RUBY_SINCE(3, 3) && session.has_jit)
        hook();
    bool is_needed = session_records(VMS_RECORD_CALLS) || !NIL_P(rb_fiber_scheduler_get());
    for (const thread *state = threads_all; state; state = state->next)
        is_needed = is_needed || RTEST(rb_fiber_scheduler_current_for_thread(state->value));
    if (is_needed)
        fibers_need();
}

static bool free_if_owned(void *owner, vms_map_entry *entry) {
    fiber *record = (fiber *)(uintptr_t)entry->value;
    if (record->owner != owner)
        return true;
    free_record(record);
    return false;
}

void fibers_forget_thread(thread *state) {
    state->outermost_fiber = NULL;
    state->turn_count = 0;
    if (!state->has_tasks)
        return;
    state->has_tasks = false;
    cache_lock();
    vms_map_visit(&records, free_if_owned, state);
    cache_unlock();
}

void fibers_forget(void) {
    for (thread *state = threads_all; state; state = state->next) {
        while (vms_task_running(state->recorded))
            vms_task_park(state->recorded);
        fibers_forget_thread(state);
    }
}

void fibers_stop(void) {
    following = false;
    if (hooked)
        vm_hook_remove(on_switch);
    hooked = false;
}

/* A fiber whose last switch had no event is still read at the next one. */
void fibers_mark(const thread *state) {
    for (size_t at = 0; at < state->turn_count; at++)
        rb_gc_mark(vm_fiber_object(state->turns[at].context));
}
