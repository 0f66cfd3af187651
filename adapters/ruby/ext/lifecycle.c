#include "lifecycle.h"

#include "collections.h"
#include "objects.h"
#include "threads.h"
#include "wrap.h"

static ID original_exit, original_ractor_new, original_set_name;

/* Forking servers and test runners end their children this way, often within one flush. */
static VALUE exit_at_once(int count, VALUE *arguments, VALUE self) {
    if (session_in_main_ractor() && session.features)
        session_stop();
    return wrap_call(original_exit, count, arguments, self);
}

static void note_ractors(void) {
    session.ractors = true;
    vms_note(session.recording, 0,
             "The program started a Ractor. Only the main Ractor's threads are recorded.");
    if (RUBY_SINCE(4, 0))
        return;
    /* These versions hide what other Ractors free, and the oldest crash if an allocator's or a
     * collector's hook fires while a Ractor starts. */
    objects_stop();
    collections_stop();
    vms_note(session.recording, 0,
             "Allocations, live objects and collections were recorded only until the first Ractor "
             "started, because this version of Ruby cannot report them safely after that.");
}

static VALUE new_ractor(int count, VALUE *arguments, VALUE self) {
    if (session_in_main_ractor() && session.features && !session.ractors)
        note_ractors();
    return wrap_call(original_ractor_new, count, arguments, self);
}

static VALUE set_thread_name(int count, VALUE *arguments, VALUE self) {
    VALUE name = wrap_call(original_set_name, count, arguments, self);
    threads_renamed(self);
    return name;
}

#if RUBY_SINCE(3, 3)
static void watch_threads(void) {}
#else
static ID original_initialize, original_start, original_fork;

static VALUE start_thread_with(ID original, int count, VALUE *arguments, VALUE self) {
    threads_note_parent(Qnil);
    VALUE child = wrap_call(original, count, arguments, self);
    threads_note_parent(child);
    return child;
}

static VALUE initialize_thread(int count, VALUE *arguments, VALUE self) {
    return start_thread_with(original_initialize, count, arguments, self);
}

static VALUE start_thread(int count, VALUE *arguments, VALUE self) {
    return start_thread_with(original_start, count, arguments, self);
}

static VALUE fork_thread(int count, VALUE *arguments, VALUE self) {
    return start_thread_with(original_fork, count, arguments, self);
}

static void watch_threads(void) {
    original_initialize = wrap(rb_cThread, "initialize", initialize_thread);
    original_start = wrap(rb_singleton_class(rb_cThread), "start", start_thread);
    original_fork = wrap(rb_singleton_class(rb_cThread), "fork", fork_thread);
}
#endif

static VALUE wrap_methods(VALUE unused) {
    (void)unused;
    original_exit = wrap(rb_mKernel, "exit!", exit_at_once);
    wrap(rb_singleton_class(rb_mKernel), "exit!", exit_at_once);
    wrap(rb_singleton_class(rb_mProcess), "exit!", exit_at_once);
    original_ractor_new = wrap(rb_singleton_class(rb_cRactor), "new", new_ractor);
    original_set_name = wrap(rb_cThread, "name=", set_thread_name);
    watch_threads();
    return rb_funcall(rb_cRactor, rb_intern("count"), 0);
}

void lifecycle_watch(void) {
    VALUE ractors = session_run(wrap_methods, Qnil);
    if (FIXNUM_P(ractors) && FIX2LONG(ractors) > 1)
        note_ractors();
}
