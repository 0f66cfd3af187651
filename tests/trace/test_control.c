#include <glib/gstdio.h>
#include <string.h>

#include "support.h"

enum { MANY_CALLS = 300000 };

/* Lets the writer keep up, so that nothing is dropped for want of a buffer. */
static void call_many_times(vms_fn fn) {
    for (int i = 0; i < MANY_CALLS; i++) {
        call(fn);
        if (i % 10000 == 0)
            vms_flush(run.recording);
    }
}

static uint64_t size_of(const char *path) {
    GStatBuf about;
    assert_int_equal(g_stat(path, &about), 0);
    return (uint64_t)about.st_size;
}

static char *ring_path(void) {
    g_autoptr(model) profile = load_model();
    assert_non_null(profile->processes[0].ring_file);
    return g_build_filename(run.folder, profile->processes[0].ring_file, NULL);
}

static void tracing_restarts_with_the_stack_as_it_then_is(void **state G_GNUC_UNUSED) {
    start_tracing(NULL);
    vms_enter(run.thread, script("before"), VMS_TIER_INTERP, 0);
    assert_int_equal(vms_trace_enable(run.recording, false), VMS_OK);
    call(script("unseen"));
    vms_exit(run.thread, 0);
    vms_enter(run.thread, script("between"), VMS_TIER_INTERP, 0);
    assert_int_equal(vms_trace_enable(run.recording, true), VMS_OK);
    call(script("after"));
    vms_exit(run.thread, 0);
    stop_tracing();
    read_events();
    assert_story("call before; leave before; stop; reenter between; call after; return after; "
                 "return between",
                 0);
    assert_int_equal(calls_in_model("unseen"), 1);
}

static void a_pause_leaves_its_calls_out_of_the_trace(void **state G_GNUC_UNUSED) {
    start_tracing(NULL);
    vms_enter(run.thread, script("main"), VMS_TIER_INTERP, 0);
    vms_pause(run.recording);
    call(script("unseen"));
    vms_resume(run.recording);
    call(script("after"));
    vms_exit(run.thread, 0);
    stop_tracing();
    read_events();
    assert_story("call main; leave main; stop; reenter main; call after; return after; return main",
                 0);
}

static void a_second_recording_appends_to_the_trace(void **state G_GNUC_UNUSED) {
    start_tracing(NULL);
    call(script("first"));
    stop_tracing();
    start_tracing("append", "1", NULL);
    call(script("second"));
    stop_tracing();
    read_events();
    assert_story("call first; return first; call second; return second", 0);
    assert_int_equal(event_at(2)->process, 1);
}

static void a_running_process_can_be_read(void **state G_GNUC_UNUSED) {
    start_tracing(NULL);
    vms_enter(run.thread, script("main"), VMS_TIER_INTERP, 0);
    vms_flush(run.recording);
    read_events();
    assert_story("call main; leave main", 0);
    call(script("later"));
    vms_flush(run.recording);
    read_events();
    assert_story("call main; call later; return later; leave main", 0);
}

static void the_limit_ends_the_trace_and_not_the_counts(void **state G_GNUC_UNUSED) {
    start_tracing("trace-limit", "256K", NULL);
    call_many_times(script("f"));
    stop_tracing();
    read_events();
    assert_in_range(count_of(VMS_EVENT_CALL), 10000, MANY_CALLS / 2);
    assert_true(size_of(run.path) < 300 << 10);
    assert_int_equal(calls_in_model("f"), MANY_CALLS);
    assert_true(losses_about("limit") > 0);
}

static void a_ring_keeps_the_end_of_the_run_under_its_callers(void **state G_GNUC_UNUSED) {
    start_tracing("trace-ring", "256K", NULL);
    vms_trace_mark(run.thread, "first");
    vms_enter(run.thread, script("main"), VMS_TIER_INTERP, 0);
    call_many_times(script("f"));
    vms_trace_mark(run.thread, "last");
    stop_tracing();
    read_events();
    assert_story("gap events are missing; mark last", KIND(GAP) | KIND(MARK));
    assert_string_equal(name_of(event_at(1)), "main");
    assert_in_range(count_of(VMS_EVENT_CALL), 10000, MANY_CALLS / 2);
    g_autofree char *ring = ring_path();
    assert_true(size_of(ring) <= 256 << 10);
    assert_true(size_of(run.path) < 32 << 10);
    assert_int_equal(calls_in_model("f"), MANY_CALLS);
}

static void callers_that_a_ring_lost_are_marked_as_cut(void **state G_GNUC_UNUSED) {
    enum { DEPTH = 100 };
    start_tracing("trace-ring", "256K", NULL);
    for (int i = 0; i < DEPTH; i++)
        vms_enter(run.thread, script("deep"), VMS_TIER_INTERP, 0);
    call_many_times(script("f"));
    for (int i = 0; i < DEPTH; i++)
        vms_exit(run.thread, 0);
    call(script("outermost"));
    stop_tracing();
    read_events();
    assert_string_equal(name_of(event_at(1)), "(truncated)");
    assert_string_equal(name_of(event_at(run.events->len - 1)), "outermost");
    assert_int_equal(event_at(run.events->len - 1)->depth, 1);
}

static void *trace_until_done(void *done) {
    while (!g_atomic_int_get((int *)done))
        call_many_times(script("f"));
    return NULL;
}

static void a_ring_can_be_read_while_it_is_overwritten(void **state G_GNUC_UNUSED) {
    int done = false;
    start_tracing("trace-ring", "128K", NULL);
    call_many_times(script("f"));
    GThread *program = g_thread_new("program", trace_until_done, &done);
    for (int i = 0; i < 20; i++) {
        read_events();
        for (guint at = 0; at < run.events->len; at++)
            assert_true(event_at(at)->depth <= 1);
    }
    g_atomic_int_set(&done, true);
    g_thread_join(program);
}

static void a_missing_ring_is_named(void **state G_GNUC_UNUSED) {
    start_tracing("trace-ring", "256K", NULL);
    call(script("f"));
    stop_tracing();
    read_events();
    assert_story("call f; return f", 0);
    assert_null(vms_reader_process(run.reader, 0)->missing_ring);
    g_autofree char *ring = ring_path();
    assert_int_equal(g_remove(ring), 0);
    read_events();
    assert_story("", 0);
    assert_string_equal(vms_reader_process(run.reader, 0)->missing_ring, strrchr(ring, '/') + 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TRACE_TEST(tracing_restarts_with_the_stack_as_it_then_is),
        TRACE_TEST(a_pause_leaves_its_calls_out_of_the_trace),
        TRACE_TEST(a_second_recording_appends_to_the_trace),
        TRACE_TEST(a_running_process_can_be_read),
        TRACE_TEST(the_limit_ends_the_trace_and_not_the_counts),
        TRACE_TEST(a_ring_keeps_the_end_of_the_run_under_its_callers),
        TRACE_TEST(callers_that_a_ring_lost_are_marked_as_cut),
        TRACE_TEST(a_ring_can_be_read_while_it_is_overwritten),
        TRACE_TEST(a_missing_ring_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
