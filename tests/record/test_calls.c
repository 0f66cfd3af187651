#include <errno.h>

#include "session.h"

TEST_CASE(each_call_path_has_its_own_count) {
    start("");
    for (int i = 0; i < 3; i++) {
        enter("a", 0);
        call("b");
        call("b");
        vms_exit(thread, 0);
    }
    call("b");
    finish();
    assert_string_equal(paths(), "a|3 a/b|6 b|1");
    assert_rows("select * from losses", "");
    assert_rows("select ended_cleanly from processes", "1");
}

TEST_CASE(ten_thousand_children_in_two_tiers_stay_apart) {
    start("");
    vms_fn first = vms_fn_reserve(VMS_KIND_SCRIPT);
    for (uint32_t i = 0; i < 10000; i++)
        vms_fn_describe(i ? vms_fn_reserve(VMS_KIND_SCRIPT) : first, "child", "wide.vm", i + 1);
    for (uint32_t i = 0; i < 30000; i++) {
        vms_enter(thread, first + i % 10000, i < 20000 ? VMS_TIER_INTERP : VMS_TIER_JIT, 0);
        vms_exit(thread, 0);
    }
    finish();
    assert_rows("select tier, count(*), min(entries), max(entries) from tiers"
                " where function = 'child' group by 1",
                "interp|10000|2|2 jit|10000|1|1");
}

TEST_CASE(a_million_tail_calls_keep_depth_bounded) {
    start("");
    vms_fn loop = script("loop");
    enter("outer", 1);
    enter("loop", 2);
    for (int i = 1; i < 1000000; i++)
        vms_tail_call(thread, loop, VMS_TIER_INTERP, 2);
    finish();
    assert_string_equal(paths(), "outer|1 outer/loop|1000000");
}

TEST_CASE(unwinding_keeps_the_catchers_region_open) {
    start("");
    enter("catcher", 1);
    vms_span_begin(thread, region("request"));
    enter("a", 2);
    enter("b", 3);
    assert_true(vms_unwind_to(thread, 1));
    call("after");
    finish();
    assert_string_equal(paths(), "catcher|1 catcher/request|1 catcher/request/a|1 "
                                 "catcher/request/a/b|1 catcher/request/after|1");
}

TEST_CASE(returns_past_the_start_are_counted_and_harmless) {
    start("");
    vms_exit(thread, 7);
    vms_exit(thread, vms_top_frame(thread));
    call("a");
    finish();
    assert_string_equal(paths(), "a|1");
    assert_int_equal(lost("*did not match*"), 2);
}

TEST_CASE(paths_past_the_limits_keep_exact_counts) {
    static const char *const limits[] = {"max-depth=10", "max-nodes=10"};
    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        start(limits[i]);
        for (int depth = 0; depth < 1000; depth++)
            enter(depth % 2 ? "odd" : "even", 0);
        finish();
        assert_int_equal(figure("odd", "calls"), 500);
        assert_int_equal(figure("even", "calls"), 500);
        assert_in_range(number("select count(*) from nodes"), 10, 40);
        assert_true(lost(i ? "*max-nodes" : "*max-depth") > 0);
    }
}

TEST_CASE(a_stack_of_100000_frames_is_exact) {
    start("");
    vms_fn deep = script("deep");
    for (int i = 0; i < 100000; i++)
        vms_enter(thread, deep, VMS_TIER_INTERP, 0);
    finish();
    assert_int_equal(number("select max(depth) from nodes"), 100000);
    assert_rows("select * from losses", "");
}

static gpointer resume_elsewhere(gpointer stack) {
    vms_thread *other = vms_thread_begin(recording, "other", vms_thread_id(thread), NULL);
    vms_enter(other, script("worker"), VMS_TIER_INTERP, 1);
    vms_stack_resume(other, stack);
    vms_enter(other, script("step"), VMS_TIER_INTERP, 2);
    vms_thread_end(other);
    return NULL;
}

TEST_CASE(a_coroutine_resumes_on_another_thread_without_a_call) {
    start("clock=exact");
    vms_stack *stack = vms_stack_new();
    vms_stack_resume(thread, stack);
    vms_enter(thread, script("body"), VMS_TIER_JIT, 1);
    vms_stack_suspend(thread, stack);
    uint64_t suspended_ns = doze(100 * MS);
    g_thread_join(g_thread_new(NULL, resume_elsewhere, stack));
    vms_stack_free(stack);
    finish();
    assert_string_equal(paths(), "body|1 worker|1 worker/body/step|1");
    assert_rows("select tier from tiers where function = 'body'", "jit");
    assert_true(figure("body", "total_ns") < (int64_t)suspended_ns / 2);
    assert_rows("select a.name, b.name from threads a join threads b on a.parent = b.id",
                "other|main");
}

TEST_CASE(replacement_is_an_entry_to_a_tier_and_not_a_call) {
    start("record=calls,jit,alloc");
    enter("outer", 1);
    enter("hot", 2);
    vms_jit_event event = {.size = sizeof event, .kind = VMS_JIT_OSR, .tier = VMS_TIER_JIT};
    vms_jit(thread, &event);
    vms_alloc(thread, 0, 8, VMS_LABEL_WORDS, 3, 0);
    event = (vms_jit_event){.size = sizeof event,
                            .kind = VMS_JIT_DEOPT_ALL,
                            .line = 4,
                            .reason = vms_label_intern("redefined")};
    vms_jit(thread, &event);
    vms_alloc(thread, 0, 8, VMS_LABEL_WORDS, 5, 0);
    event = (vms_jit_event){.size = sizeof event, .kind = VMS_JIT_TRAP, .line = 6, .count = 9};
    vms_jit(thread, &event);
    vms_compile_end(thread);
    vms_exit(thread, 2);
    finish();
    assert_string_equal(paths(), "outer|1 outer/hot|1");
    assert_rows("select entries from tiers where function = 'hot' and tier = 'jit'", "1");
    assert_rows("select site_line, tier from allocations order by 1", "3|jit 5|interp");
    assert_rows("select function, kind, site_line, reason, count from deopts order by 2",
                "hot|all|4|redefined|1 hot|osr|NULL|NULL|1 hot|trap|6|NULL|9");
}

TEST_CASE(probes_leave_errno_alone) {
    start("record=live,trace,gc");
    errno = EDOM;
    for (uintptr_t i = 1; i < 100000; i++) {
        vms_enter(thread, VMS_FN_UNKNOWN, VMS_TIER_INTERP, i);
        vms_alloc(thread, i * 16, 16, 0, 0, 0);
    }
    vms_flush(recording);
    assert_int_equal(vms_save(recording, folder), VMS_IO_ERROR);
    vms_stop(recording);
    assert_int_equal(errno, EDOM);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_call_path_has_its_own_count),
        TEST(ten_thousand_children_in_two_tiers_stay_apart),
        TEST(a_million_tail_calls_keep_depth_bounded),
        TEST(unwinding_keeps_the_catchers_region_open),
        TEST(returns_past_the_start_are_counted_and_harmless),
        TEST(paths_past_the_limits_keep_exact_counts),
        TEST(a_stack_of_100000_frames_is_exact),
        TEST(a_coroutine_resumes_on_another_thread_without_a_call),
        TEST(replacement_is_an_entry_to_a_tier_and_not_a_call),
        TEST(probes_leave_errno_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
