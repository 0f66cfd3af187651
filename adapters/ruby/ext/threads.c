#include "threads.h"

#include "cache.h"
#include "headroom.h"
#include "names.h"
#include "wrap.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Threads that are killed before they run never claim their parent. */
enum { UNCLAIMED_PARENT_LIMIT = 1 << 16 };

/* Set beside the parent's id, for a thread that works for Ruby and not for the program. */
#define IS_SERVICE (UINT64_C(1) << 32)

thread *threads_all;
struct threads_recent threads_recent;

/* Both are keyed by a thread's C structure, which compaction does not move. Changing `states` needs
 * cache_lock too. */
static vms_map states, parents;

/* For a thread that runs before the call that started it has returned. */
static uint64_t latest_parent;

static wrap_function name_of;
static const thread_listener *listener;

void threads_init(const thread_listener *given) { listener = given; }

static uintptr_t key_of(VALUE value) { return (uintptr_t)RTYPEDDATA_DATA(value); }

static thread *state_of(VALUE value) {
    return (thread *)(uintptr_t)vms_map_get(&states, key_of(value), 0);
}

uint32_t threads_id_of(const void *native) {
    cache_lock();
    const thread *state = (thread *)(uintptr_t)vms_map_get(&states, (uintptr_t)native, 0);
    uint32_t id = state ? state->id : 0;
    cache_unlock();
    return id;
}

static bool is_dead(const thread *state) { return !thread_context(state)->frame; }

static thread *begin(VALUE value, uint64_t parent) {
    thread *state = calloc(1, sizeof *state);
    cache_lock();
    bool added = state && vms_map_put(&states, key_of(value), 0, (uintptr_t)state);
    cache_unlock();
    if (!added) {
        free(state);
        return NULL;
    }
    state->value = value;
    state->native = RTYPEDDATA_DATA(value);
    state->context = vm_context_slot(value);
    state->next = threads_all;
    state->link = &threads_all;
    if (threads_all)
        threads_all->link = &state->next;
    threads_all = state;
    const char *name = value == rb_thread_main() ? "main" : NULL;
    state->recorded = vms_thread_begin(session.recording, name, (uint32_t)parent, state);
    if (parent & IS_SERVICE)
        vms_thread_mark_service(state->recorded);
    cache_lock();
    state->id = vms_thread_id(state->recorded);
    cache_unlock();
    listener->after_begin(state);
    return state;
}

static thread *recorded_state_of(VALUE value) {
    return session.features && session_in_main_ractor() ? state_of(value) : NULL;
}

typedef struct renaming {
    vms_thread *recorded;
    const char *name;
} renaming;

static void rename_recorded(const void *argument) {
    const renaming *change = argument;
    vms_thread_rename(change->recorded, change->name);
}

void threads_renamed(VALUE value, VALUE name) {
    const thread *state = recorded_state_of(value);
    if (state && RB_TYPE_P(name, T_STRING))
        headroom_call(rename_recorded, &(renaming){state->recorded, StringValueCStr(name)});
    RB_GC_GUARD(name);
}

/* The thread of Process.detach only waits for a child. */
static bool is_waiter(VALUE value) {
    return strcmp(names_of_class(rb_obj_class(value)), "Process::Waiter") == 0;
}

/* The Timeout library starts a thread that waits for its deadlines. */
static bool is_in_timeout_library(void) {
    const char *file = rb_sourcefile();
    return file && (fnmatch("*/ruby/*.[0-9]/timeout.rb", file, 0) == 0 ||
                    fnmatch("*/gems/timeout-*/lib/timeout.rb", file, 0) == 0);
}

static void describe(const thread *state) {
    threads_renamed(state->value, name_of.nullary ? name_of.nullary(state->value) : Qnil);
    if (is_waiter(state->value))
        vms_thread_mark_service(state->recorded);
}

/* The state itself stays until the thread is dead, so that its last events begin no new one. */
static void end(thread *state) {
    if (!state->recorded)
        return;
    listener->before_end(state);
    vms_thread *recorded = state->recorded;
    state->recorded = NULL;
    vms_thread_end(recorded);
    listener->after_end(state);
}

static void discard(thread *state) {
    if (threads_recent.state == state)
        __atomic_store_n(&threads_recent.value, 0, __ATOMIC_RELAXED);
    listener->before_free(state);
    cache_lock();
    vms_map_remove(&states, (uintptr_t)state->native, 0);
    cache_unlock();
    *state->link = state->next;
    if (state->next)
        state->next->link = state->link;
    free(state->placed);
    free(state->turns);
    free(state);
}

thread *threads_find_current(void) {
    if (!session_in_main_ractor() || !session.features)
        return NULL;
    VALUE value = rb_thread_current();
    thread *state = state_of(value);
    if (!state) {
        uint64_t parent = vms_map_remove(&parents, key_of(value), 0);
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
    latest_parent = vms_thread_id(threads_recorded()) | (is_in_timeout_library() ? IS_SERVICE : 0);
    if (parents.count >= UNCLAIMED_PARENT_LIMIT)
        vms_map_clear(&parents);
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

/* Ruby reuses OS threads, and the last one to run on this may have died unannounced. */
static void end_predecessor(void) {
    static _Thread_local uintptr_t predecessor;
    thread *state = predecessor ? (thread *)(uintptr_t)vms_map_get(&states, predecessor, 0) : NULL;
    if (state && is_dead(state))
        end(state);
    predecessor = key_of(rb_thread_current());
}

static void on_thread_event(VALUE unused, const vm_event *event) {
    (void)unused;
    if (event->flag == RUBY_EVENT_THREAD_BEGIN && session_in_main_ractor()) {
        headroom_measure_thread();
        end_predecessor();
    }
    thread *state = threads_current();
    if (state && event->flag == RUBY_EVENT_THREAD_END)
        end(state);
    else if (state)
        describe(state);
}

/* After a fork, old versions still give the id that the main thread had in the parent. */
static int os_thread_of(VALUE value, VALUE id) {
    if (!FIXNUM_P(id))
        return VMS_OS_THREAD_NONE;
    bool is_stale = value == rb_thread_main() && syscall(SYS_tgkill, getpid(), FIX2INT(id), 0) != 0;
    return is_stale ? getpid() : FIX2INT(id);
}

static VALUE adopt_other_threads(VALUE unused) {
    (void)unused;
    name_of = wrap_function_of(rb_cThread, "name", 0);
    VALUE list = rb_funcall(rb_cThread, rb_intern("list"), 0);
    for (long at = 0; at < RARRAY_LEN(list); at++) {
        VALUE value = RARRAY_AREF(list, at),
              id = rb_funcall(value, rb_intern("native_thread_id"), 0);
        /* A thread that has not run yet has no stack, and announces itself later. */
        if (value == rb_thread_current() || !(*vm_context_slot(value))->frame)
            continue;
        thread *state = begin(value, 0);
        if (state)
            vms_thread_bind(state->recorded, os_thread_of(value, id));
    }
    return Qnil;
}

void threads_start(void) {
    latest_parent = 0;
    threads_current();
    session_run(adopt_other_threads, Qnil);
    for (thread *state = threads_all; state; state = state->next)
        describe(state);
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
}

void threads_mark(void) {
    for (thread *state = threads_all, *next; state; state = next) {
        next = state->next;
        if (!state->recorded && is_dead(state))
            discard(state);
        else
            rb_gc_mark(state->value);
    }
}
