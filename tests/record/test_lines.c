/* Allocations know the line of every frame above them. */
#include "session.h"

static vms_location at(const char *function, uint32_t line) {
    return (vms_location){script(function), VMS_TIER_INTERP, line};
}

static vms_location in_library(uint32_t line) {
    return (vms_location){vms_fn_intern(VMS_KIND_SCRIPT, "helper", "/vm/lib/helper.vm", 1),
                          VMS_TIER_INTERP, line};
}

static void allocate(size_t bytes, uint32_t line) {
    vms_alloc(thread, 0, bytes, VMS_LABEL_BYTES, line, 0);
}

/* Bytes by the line of the user's own code that they were allocated under. */
static const char *bytes_by_calling_line(void) {
    load_with(&(model_filter){.hide_library = true});
    return rows(
        "select function, site_line, sum(bytes) from allocations group by 1, 2 order by 1, 2");
}

TEST_CASE(frames_that_have_not_changed_need_not_be_given_again) {
    start("record=samples,alloc");
    vms_meta(recording, "library", "/vm/lib");
    assert_false(vms_locate_above(thread, 1, NULL, 0));
    vms_locate(thread, (vms_location[]){in_library(5), at("view", 10), at("main", 2)}, 3);
    allocate(100, 5);
    assert_true(vms_locate_above(thread, 2, (vms_location[]){in_library(6)}, 1));
    allocate(20, 6);
    vms_span_begin(thread, region("request"));
    assert_true(vms_locate_above(thread, 1, (vms_location[]){in_library(5), at("view", 11)}, 2));
    allocate(3, 5);
    assert_false(vms_locate_above(thread, 4, NULL, 0));
    finish();
    assert_string_equal(bytes_by_calling_line(), "view|10|120 view|11|3");
}

TEST_CASE(a_stack_that_was_given_during_a_pause_is_asked_for_again) {
    start("record=samples,alloc");
    vms_locate(thread, (vms_location[]){at("old", 1)}, 1);
    vms_pause(recording);
    vms_locate(thread, (vms_location[]){at("new", 1)}, 1);
    vms_resume(recording);
    assert_false(vms_locate_above(thread, 1, NULL, 0));
}

TEST_CASE(with_calls_only_frames_that_may_have_moved_are_asked_for) {
    start("record=calls,alloc");
    vms_meta(recording, "library", "/vm/lib");
    enter("main", 1);
    enter("view", 2);
    for (uint32_t line = 10; line < 13; line++) {
        vms_enter(thread, in_library(0).fn, VMS_TIER_INTERP, 3);
        vms_location stack[] = {in_library(5), at("view", line), at("main", 2)};
        assert_int_equal(vms_locate_depth(thread), line == 10 ? 3 : 2);
        vms_locate(thread, stack, vms_locate_depth(thread));
        allocate(line, 5);
        assert_int_equal(vms_locate_depth(thread), 1);
        vms_locate(thread, stack, 1);
        allocate(100, 5);
        vms_exit(thread, 3);
    }
    finish();
    assert_string_equal(bytes_by_calling_line(), "view|10|110 view|11|111 view|12|112");
}

TEST_CASE(a_frame_that_resumes_has_its_callers_asked_for_again) {
    start("record=calls,alloc");
    enter("main", 1);
    enter("generator", 2);
    vms_locate(thread, (vms_location[]){at("generator", 7), at("main", 2)}, 2);
    vms_exit(thread, 2);
    vms_reenter(thread, script("generator"), VMS_TIER_INTERP, 2);
    assert_int_equal(vms_locate_depth(thread), 2);
}

TEST_CASE(lines_past_the_limit_are_counted_and_their_bytes_kept) {
    start("record=samples,alloc max-nodes=10");
    for (uint32_t line = 1; line <= 30; line++) {
        vms_locate(thread, (vms_location[]){at("main", line)}, 1);
        allocate(1, line);
    }
    finish();
    assert_int_equal(lost("lines of frames*"), 20);
    assert_int_equal(number("select sum(bytes) from allocations"), 30);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(frames_that_have_not_changed_need_not_be_given_again),
        TEST(a_stack_that_was_given_during_a_pause_is_asked_for_again),
        TEST(with_calls_only_frames_that_may_have_moved_are_asked_for),
        TEST(a_frame_that_resumes_has_its_callers_asked_for_again),
        TEST(lines_past_the_limit_are_counted_and_their_bytes_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
