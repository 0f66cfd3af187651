#include "threads.h"

#include "calls.h"
#include "global_lock.h"
#include "samples.h"

#include <stdatomic.h>
#include <stdlib.h>

thread *threads_all;
struct threads_recent threads_recent;

/* Both are keyed by a thread's C structure, which compaction does not move. */
static vms_map states, parents;

/* For a thread that runs before the call that started it has returned. */
static uint32_t latest_parent;

static atomic_size_t thread_count;

bool threads_are_many(void) { return thread_count > 1; }

static uintptr_t key_of(VALUE value) { return (uintptr_t)RTYPEDDATA_DATA(value); }

static thread *state_of(VALUE value) {
    return (thread *)(uintptr_t)vms_map_get(&states, key_of(value), 0);
}

static bool is_dead(const thread *state) { return !thread_context(state)->frame; }

static thread *begin(VALUE value, uint32_t parent) {
    thread *state = calloc(1, sizeof *state);
    if (!state || !vms_map_put(&states, key_of(value), 0, (uintptr_t)state)) {
        free(state);
        return NULL;
    }
    state->value = value;
    state->context = vm_context_slot(value);
    state->next = threads_all;
    state->link = &threads_all;
    if (threads_all)
        threads_all->link = &state->next;
    threads_all = state;
    thread_count++;
    samples_thread_begin(state);
    const char *name = value == rb_thread_main() ? "main" : NULL;
    state->probe = vms_thread_begin(session.recording, name, parent, state);
    global_lock_watch(state, true);
    return state;
}

static VALUE name_of(VALUE value) {
    ID name = rb_intern("name");
    return rb_method_basic_definition_p(CLASS_OF(value), name) ? rb_funcall(value, name, 0) : Qnil;
}

static void read_name(thread *state) {
    VALUE name = state->probe ? session_run(name_of, state->value) : Qnil;
    if (RB_TYPE_P(name, T_STRING))
        vms_thread_rename(state->probe, RSTRING_PTR(name));
    RB_GC_GUARD(name);
}

void threads_renamed(VALUE value) {
    thread *state = session_in_main_ractor() ? state_of(value) : NULL;
    if (state)
        read_name(state);
}

/* The state itself stays until the thread is dead, so that its last events begin no new one. */
static void end(thread *state) {
    if (!state->probe)
        return;
    global_lock_watch(state, false);
    calls_forget(state);
    samples_thread_ending(state);
    vms_thread *probe = state->probe;
    state->probe = NULL;
    vms_thread_end(probe);
    samples_thread_ended(state);
}

static void discard(thread *state) {
    if (threads_recent.state == state)
        __atomic_store_n(&threads_recent.value, 0, __ATOMIC_RELAXED);
    calls_forget(state);
    samples_thread_ended(state);
    vms_map_remove(&states, key_of(state->value), 0);
    *state->link = state->next;
    if (state->next)
        state->next->link = state->link;
    thread_count--;
    free(state->fibers);
    free(state);
}

thread *threads_find_current(void) {
    if (!session_in_main_ractor() || !session.features)
        return NULL;
    VALUE value = rb_thread_current();
    thread *state = state_of(value);
    if (!state) {
        uint32_t parent = vms_map_remove(&parents, key_of(value), 0);
        state = begin(value, parent ? parent : latest_parent);
    }
    if (state) {
        threads_recent.state = state;
        __atomic_store_n(&threads_recent.value, value, __ATOMIC_RELAXED);
    }
    return state;
}

void threads_note_parent(VALUE child) {
    if (!session.features || !session_in_main_ractor())
        return;
    latest_parent = vms_thread_id(threads_probe());
    if (!NIL_P(child) && !state_of(child))
        vms_map_put(&parents, key_of(child), 0, latest_parent);
}

void threads_end_if_dead(thread *state) {
    if (is_dead(state)) {
        end(state);
        discard(state);
    }
}

void threads_end_the_dead(void) {
    for (thread *state = threads_all; state; state = state->next)
        if (is_dead(state))
            end(state);
}

static void on_thread_event(VALUE unused, const vm_event *event) {
    (void)unused;
    thread *state = threads_current();
    if (state && event->flag == RUBY_EVENT_THREAD_END) {
        end(state);
    } else if (state) {
        read_name(state);
        samples_thread_running(state);
    }
}

static VALUE adopt_other_threads(VALUE unused) {
    (void)unused;
    VALUE list = rb_funcall(rb_cThread, rb_intern("list"), 0);
    for (long at = 0; at < RARRAY_LEN(list); at++) {
        VALUE value = RARRAY_AREF(list, at),
              id = rb_funcall(value, rb_intern("native_thread_id"), 0);
        /* A thread that has not run yet has no stack, and announces itself later. */
        if (value == rb_thread_current() || !(*vm_context_slot(value))->frame)
            continue;
        thread *state = begin(value, 0);
        if (state)
            samples_thread_bind(state, FIXNUM_P(id) ? FIX2INT(id) : VMS_OS_THREAD_NONE);
    }
    return Qnil;
}

void threads_start(void) {
    latest_parent = 0;
    thread *current = threads_current();
    if (current)
        samples_thread_running(current);
    session_run(adopt_other_threads, Qnil);
    for (thread *state = threads_all; state; state = state->next)
        read_name(state);
    vm_hook_add(on_thread_event, RUBY_EVENT_THREAD_BEGIN | RUBY_EVENT_THREAD_END);
}

void threads_stop(void) {
    vm_hook_remove(on_thread_event);
    while (threads_all) {
        thread *state = threads_all;
        end(state);
        discard(state);
    }
    vms_map_clear(&parents);
}

void threads_after_fork(void) {
    thread *current = threads_current();
    for (thread *state = threads_all; state; state = state->next)
        if (state != current)
            end(state);
    if (current)
        samples_thread_running(current);
}

void threads_mark(void) {
    for (thread *state = threads_all, *next; state; state = next) {
        next = state->next;
        if (!state->probe && is_dead(state))
            discard(state);
        else
            rb_gc_mark(state->value);
    }
}
