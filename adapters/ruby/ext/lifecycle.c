#include "lifecycle.h"

#include "collections.h"
#include "headroom.h"
#include "objects.h"
#include "threads.h"
#include "wrap.h"

static lifecycle_actions recording;

static wrap_function original_exit, original_exec, original_daemon, original_set_name;
static ID original_ractor_new;

static bool can_write(void) {
    return session.features && session_in_main_ractor() && !headroom_is_short();
}

/* Only a holder of the global lock can name the latest samples, or ask the JIT for its figures. */
static void write_profile(void) {
    if (!can_write())
        return;
    recording.catch_up();
    vms_flush(session.recording);
}

/* Stands in for exit!. Forking servers and test runners end their children this way, often within
 * one flush. With any other argument than these it may raise, and the program goes on. */
static VALUE exit_at_once(int count, const VALUE *arguments, VALUE self) {
    VALUE status = count == 1 ? arguments[0] : count ? Qnil : Qfalse;
    if (can_write() && (status == Qtrue || status == Qfalse || FIXNUM_P(status)))
        recording.stop();
    else
        write_profile();
    return original_exit.variadic(count, arguments, self);
}

static VALUE exec(int count, const VALUE *arguments, VALUE self) {
    write_profile();
    return original_exec.variadic(count, arguments, self);
}

static VALUE become_daemon(int count, const VALUE *arguments, VALUE self) {
    write_profile();
    return original_daemon.variadic(count, arguments, self);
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

static VALUE new_ractor(int count, const VALUE *arguments, VALUE self) {
    if (session_in_main_ractor() && session.features && !session.ractors)
        note_ractors();
    return wrap_call_alias(original_ractor_new, count, arguments, self);
}

static VALUE set_thread_name(VALUE self, VALUE text) {
    VALUE name = original_set_name.unary(self, text);
    threads_renamed(self, name);
    return name;
}

static void wrap_variadic_method(VALUE klass, const char *name, wrap_variadic replacement,
                                 wrap_function *original) {
    wrap(klass, name, -1, (wrap_function){.variadic = replacement}, original);
}

#if RUBY_SINCE(3, 3)
static void watch_threads(void) {}
#else
static wrap_function original_initialize, original_start;

/* These two take their arguments as one Array. */
enum { ARITY_OF_A_LIST = -2 };

static VALUE start_thread_with(wrap_function original, VALUE self, VALUE arguments) {
    threads_note_parent(Qnil);
    VALUE child = original.unary(self, arguments);
    threads_note_parent(child);
    return child;
}

static VALUE initialize_thread(VALUE self, VALUE arguments) {
    return start_thread_with(original_initialize, self, arguments);
}

static VALUE start_thread(VALUE self, VALUE arguments) {
    return start_thread_with(original_start, self, arguments);
}

static void watch_threads(void) {
    wrap_function initialize = {.unary = initialize_thread}, start = {.unary = start_thread};
    wrap(rb_cThread, "initialize", ARITY_OF_A_LIST, initialize, &original_initialize);
    wrap(rb_singleton_class(rb_cThread), "start", ARITY_OF_A_LIST, start, &original_start);
    wrap(rb_singleton_class(rb_cThread), "fork", ARITY_OF_A_LIST, start, &original_start);
}
#endif

static VALUE wrap_methods(VALUE unused) {
    (void)unused;
    VALUE process = rb_singleton_class(rb_mProcess);
    VALUE owners[] = {rb_mKernel, rb_singleton_class(rb_mKernel), process};
    for (size_t at = 0; at < sizeof owners / sizeof *owners; at++) {
        wrap_variadic_method(owners[at], "exit!", exit_at_once, &original_exit);
        wrap_variadic_method(owners[at], "exec", exec, &original_exec);
    }
    wrap_variadic_method(process, "daemon", become_daemon, &original_daemon);
    original_ractor_new = wrap_with_alias(rb_singleton_class(rb_cRactor), "new", new_ractor);
    wrap(rb_cThread, "name=", 1, (wrap_function){.unary = set_thread_name}, &original_set_name);
    watch_threads();
    return rb_funcall(rb_cRactor, rb_intern("count"), 0);
}

void lifecycle_watch(lifecycle_actions actions) {
    recording = actions;
    VALUE ractors = session_run(wrap_methods, Qnil);
    if (FIXNUM_P(ractors) && FIX2LONG(ractors) > 1)
        note_ractors();
}
