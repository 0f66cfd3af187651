#include <string.h>

#include "support.h"

static void frames_are_pushed_and_popped_in_every_way(void **state G_GNUC_UNUSED) {
    start_tracing(NULL);
    vms_reenter(run.thread, script("main"), VMS_TIER_INTERP, 1);
    vms_trace_arguments(run.thread, 3);
    vms_enter(run.thread, script("f"), VMS_TIER_JIT, 2);
    vms_tail_call(run.thread, script("g"), VMS_TIER_JIT, 2);
    vms_enter(run.thread, script("h"), VMS_TIER_INTERP, 3);
    vms_trace_failure(run.thread, vms_label_intern("no such key"));
    vms_unwind_to(run.thread, 1);
    vms_enter(run.thread, script("raise"), VMS_TIER_INTERP, 0);
    vms_unwind(run.thread, 0);
    vms_exit(run.thread, 1);
    stop_tracing();
    read_events();
    assert_story("reenter main; call f 3 arguments; leave f; call g; call h; failure no such key; "
                 "unwind h; unwind g; call raise; unwind raise; return main",
                 0);
}

static void a_call_keeps_its_tier_until_the_frame_changes_it(void **state G_GNUC_UNUSED) {
    start_tracing("record", "trace,jit", NULL);
    vms_enter(run.thread, script("f"), VMS_TIER_JIT, 0);
    vms_jit(run.thread, &(vms_jit_event){.size = sizeof(vms_jit_event),
                                         .kind = VMS_JIT_DEOPT_ONE,
                                         .tier = VMS_TIER_INTERP,
                                         .line = 7,
                                         .reason = vms_label_intern("not an integer")});
    vms_exit(run.thread, 0);
    stop_tracing();
    read_events();
    assert_story("jit deopt, not an integer, line 7", KIND(JIT));
    for (guint i = 0; i < run.events->len; i++)
        if (event_at(i)->kind == VMS_EVENT_CALL || event_at(i)->kind == VMS_EVENT_RETURN)
            assert_int_equal(event_at(i)->tier,
                             event_at(i)->kind == VMS_EVENT_CALL ? VMS_TIER_JIT : VMS_TIER_INTERP);
    assert_int_equal(count_of(VMS_EVENT_RETURN), 1);
}

static void control_events_carry_their_fields(void **state G_GNUC_UNUSED) {
    start_tracing("record", "trace,locks", NULL);
    run.with_stretches = true;
    vms_trace_jump(run.thread, 300, false);
    vms_trace_jump(run.thread, 12, true);
    vms_trace_interrupt(run.thread, vms_label_intern("SIGINT"));
    vms_trace_frame_saved(run.thread, 0x7f00);
    vms_lock_wait(run.thread, vms_label_intern("queue"), 1500);
    vms_trace_running(run.thread, false);
    vms_trace_running(run.thread, true);
    stop_tracing();
    read_events();
    assert_story("run-start; jump to 300; backward-jump to 12; interrupt SIGINT; "
                 "frame-saved object 0x7f00; lock-wait queue, 1500 ns; run-end; run-start; run-end",
                 0);
}

static void an_object_keeps_its_id_from_birth_to_death(void **state G_GNUC_UNUSED) {
    start_tracing("record", "trace,live,gc", NULL);
    vms_alloc(run.thread, 0x5000, 48, vms_label_intern("Point"), 9, 0);
    vms_alloc(run.thread, 0x1000, 16, vms_label_intern("Pair"), 0, 0);
    vms_gc collection = {.size = sizeof collection};
    vms_gc_begin(run.thread, &collection, VMS_GC_FULL);
    vms_free(run.thread, 0x5000, 48, VMS_FREED_BY_COLLECTOR);
    vms_gc_end(run.thread, &collection);
    stop_tracing();
    read_events();
    assert_story(
        "alloc Point, 48 bytes, object 0x5000, line 9; alloc Pair, 16 bytes, object 0x1000; "
        "gc-begin collection 1, full; death Point, 48 bytes, object 0x5000; "
        "gc-end collection 1, full",
        KIND(ALLOC) | KIND(DEATH) | KIND(GC_BEGIN) | KIND(GC_END));
}

static void a_continuation_has_one_id_however_often_it_is_restored(void **state G_GNUC_UNUSED) {
    start_tracing(NULL);
    vms_stack *saved = vms_stack_new();
    vms_stack_resume(run.thread, NULL);
    vms_enter(run.thread, script("body"), VMS_TIER_INTERP, 0);
    vms_stack_suspend(run.thread, saved);
    for (int i = 0; i < 2; i++) {
        vms_stack_resume(run.thread, saved);
        vms_stack_suspend(run.thread, NULL);
    }
    vms_stack_free(saved);
    stop_tracing();
    read_events();
    assert_story("call body; reenter body; reenter body", KIND(CALL) | KIND(REENTER));
    uint64_t id = 0;
    int restored = 0;
    for (guint i = 0; i < run.events->len; i++) {
        id = event_at(i)->kind == VMS_EVENT_CAPTURE && !id ? event_at(i)->id : id;
        restored += id && event_at(i)->kind == VMS_EVENT_RESTORE && event_at(i)->id == id;
    }
    assert_int_equal(restored, 2);
}

static void a_long_mark_comes_back_whole_up_to_its_limit(void **state G_GNUC_UNUSED) {
    g_autoptr(GString) text = g_string_new(NULL);
    while (text->len < 2000)
        g_string_append_printf(text, "%zu\n\xff", text->len);
    start_tracing(NULL);
    vms_trace_mark(run.thread, text->str);
    vms_trace_mark(run.thread, "short");
    stop_tracing();
    read_events();
    g_autofree char *expected = g_strdup_printf("mark %.1024s; mark short", text->str);
    assert_story(expected, KIND(MARK));
}

static void times_agree_with_the_clock_that_the_program_reads(void **state G_GNUC_UNUSED) {
    uint64_t before[2], after[2];
    start_tracing(NULL);
    for (int i = 0; i < 2; i++) {
        g_usleep(30000);
        before[i] = vms_now_ns();
        vms_trace_mark(run.thread, "now");
        after[i] = vms_now_ns();
    }
    stop_tracing();
    read_events();
    assert_in_range(event_at(1)->time_ns - event_at(0)->time_ns, (before[1] - after[0]) * 0.98,
                    (after[1] - before[0]) * 1.02);
    const vms_process_info *process = vms_reader_process(run.reader, 0);
    assert_true(process->traced && process->ended_cleanly && process->clock_pairs >= 2);
    assert_true(process->clock[0].reading_ps > 0);
    assert_string_equal(process->runtime, "Test 1.0");
    assert_null(vms_reader_process(run.reader, 1));
}

static void threads_are_merged_in_the_order_of_their_events(void **state G_GNUC_UNUSED) {
    start_tracing(NULL);
    vms_thread *other = vms_thread_begin(run.recording, "other", 0, NULL);
    for (int i = 0; i < 6; i++) {
        g_usleep(10);
        vms_trace_mark(i % 3 ? other : run.thread, (char[]){(char)('a' + i), 0});
    }
    vms_thread_end(other);
    stop_tracing();
    read_events();
    assert_story("mark a; mark b; mark c; mark d; mark e; mark f", 0);
    assert_string_equal(vms_reader_thread(run.reader, 0, event_at(1)->thread), "other");
}

static bool take_three(void *taken, const vms_event *event G_GNUC_UNUSED) {
    return ++*(int *)taken < 3;
}

static void the_callback_can_end_the_reading(void **state G_GNUC_UNUSED) {
    start_tracing(NULL);
    for (int i = 0; i < 10; i++)
        call(script("f"));
    stop_tracing();
    read_events();
    int taken = 0;
    assert_int_equal(vms_reader_events(run.reader, take_three, &taken), VMS_OK);
    assert_int_equal(taken, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TRACE_TEST(frames_are_pushed_and_popped_in_every_way),
        TRACE_TEST(a_call_keeps_its_tier_until_the_frame_changes_it),
        TRACE_TEST(control_events_carry_their_fields),
        TRACE_TEST(an_object_keeps_its_id_from_birth_to_death),
        TRACE_TEST(a_continuation_has_one_id_however_often_it_is_restored),
        TRACE_TEST(a_long_mark_comes_back_whole_up_to_its_limit),
        TRACE_TEST(times_agree_with_the_clock_that_the_program_reads),
        TRACE_TEST(threads_are_merged_in_the_order_of_their_events),
        TRACE_TEST(the_callback_can_end_the_reading),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
