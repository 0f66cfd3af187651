#include <string.h>

#include "session.h"

static vms_verdict verdict;
static vms_answer answers[3];
static int static_questions, dynamic_questions;

static vms_verdict static_rule(void *context, vms_fn fn) {
    assert_ptr_equal(context, &verdict);
    if (fn != script("gate"))
        return VMS_FILTER_NEVER;
    static_questions++;
    return verdict;
}

static vms_answer dynamic_rule(void *context, vms_thread *asking, vms_fn fn) {
    assert_ptr_equal(context, &verdict);
    assert_ptr_equal(asking, thread);
    assert_int_equal(fn, script("gate"));
    return answers[dynamic_questions++];
}

/* Enters the gate three times. The dynamic rule says yes, then no, and then nothing. */
static void run_with(vms_verdict given, vms_options *options) {
    verdict = given;
    memcpy(answers, (vms_answer[]){VMS_YES, VMS_NO, VMS_NO_ANSWER}, sizeof answers);
    static_questions = dynamic_questions = 0;
    vms_options_set_filter(options,
                           &(vms_filter){sizeof(vms_filter), &verdict, static_rule, dynamic_rule});
    start_with(options);
    enter("outside", 0);
    for (int i = 0; i < 3; i++) {
        enter("gate", 0);
        call("inner");
        vms_exit(thread, 0);
    }
    finish();
}

TEST_CASE(never_records_nothing_and_is_remembered) {
    run_with(VMS_FILTER_NEVER, options_of(""));
    assert_string_equal(paths(), "");
    assert_int_equal(static_questions, 1);
    assert_int_equal(dynamic_questions, 0);
}

TEST_CASE(always_records_the_whole_subtree) {
    run_with(VMS_FILTER_ALWAYS, options_of(""));
    assert_string_equal(paths(), "gate|3 gate/inner|3");
    assert_int_equal(static_questions, 1);
    assert_int_equal(dynamic_questions, 0);
}

TEST_CASE(ask_yes_records_unless_told_no) {
    run_with(VMS_FILTER_ASK_YES, options_of(""));
    assert_string_equal(paths(), "gate|2 gate/inner|2");
    assert_int_equal(static_questions, 1);
    assert_int_equal(dynamic_questions, 3);
}

TEST_CASE(ask_no_records_only_when_told_yes) {
    run_with(VMS_FILTER_ASK_NO, options_of(""));
    assert_string_equal(paths(), "gate|1 gate/inner|1");
    assert_int_equal(dynamic_questions, 3);
}

TEST_CASE(undecided_records_and_asks_again) {
    run_with(VMS_FILTER_UNDECIDED, options_of(""));
    assert_string_equal(paths(), "gate|3 gate/inner|3");
    assert_int_equal(static_questions, 3);
}

TEST_CASE(the_log_explains_each_decision) {
    g_autofree char *path = g_build_filename(folder, "filter.log", NULL), *log = NULL;
    vms_options *options = options_of("");
    vms_options_set(options, "filter_log", path);
    run_with(VMS_FILTER_ASK_NO, options);
    assert_true(g_file_get_contents(path, &log, NULL, NULL));
    assert_string_equal(log,
                        "outside (test.vm:1): never: the static rule says so\n"
                        "gate (test.vm:1): ask each time, default no: the static rule says so\n"
                        "gate (test.vm:1): recorded: the dynamic rule says so\n"
                        "gate (test.vm:1): not recorded: the dynamic rule says so\n"
                        "inner (test.vm:1): never: the static rule says so\n"
                        "gate (test.vm:1): not recorded: no answer, so the default\n");
}

TEST_CASE(patterns_match_names_files_and_lines) {
    start("only=parse* only=lexer.vm:7 only=Hash#[] skip=parse_fast record=alloc");
    enter("main", 0);
    vms_alloc(thread, 0, 8, 0, 1, 0);
    call("parse_fast");
    call("Hash#[]");
    for (uint32_t line = 7; line <= 8; line++) {
        vms_enter(thread, vms_fn_intern(VMS_KIND_SCRIPT, "scan", "lib/lexer.vm", line), 0, 0);
        vms_exit(thread, 0);
    }
    enter("parse_file", 0);
    call("parse_fast");
    vms_alloc(thread, 0, 8, 0, 2, 0);
    vms_tail_call(thread, script("finish"), VMS_TIER_INTERP, 0);
    vms_exit(thread, 0);
    call("finish");
    finish();
    assert_string_equal(paths(), "Hash#[]|1 finish|1 parse_file|1 parse_file/parse_fast|1 scan|1");
    assert_rows("select function, site_line from allocations", "parse_file|2");
}

TEST_CASE(a_backslash_in_a_pattern_is_an_ordinary_character) {
    start("only=App\\* thread=pool\\*");
    vms_thread_rename(thread, "pool\\1");
    call("App\\run");
    call("App*");
    enter("App\\wait", 0);
    doze(100 * MS);
    finish();
    assert_string_equal(paths(), "App\\run|1 App\\wait|1");
    assert_true(figure("App\\wait", "raw_self_ns") > 0);
}

TEST_CASE(a_function_that_is_named_late_is_still_matched) {
    start("only=late");
    vms_fn fn = vms_fn_reserve(VMS_KIND_SCRIPT);
    for (int i = 0; i < 3; i++) {
        vms_enter(thread, fn, VMS_TIER_INTERP, 0);
        vms_exit(thread, 0);
        vms_fn_describe(fn, "late", NULL, 0);
    }
    finish();
    assert_string_equal(paths(), "late|2");
}

TEST_CASE(samples_start_at_the_first_accepted_frame) {
    start("record=samples only=gate");
    vms_location stack[] = {
        {script("inner"), 0, 1}, {script("gate"), 0, 2}, {script("main"), 0, 3}};
    doze(MS);
    vms_sample(thread, stack, 3, NULL);
    doze(MS);
    vms_sample(thread, stack + 2, 1, NULL);
    finish();
    assert_rows("select function, depth, n.samples from nodes n join functions f"
                " on f.id = function_id where depth > 0 and function != '(profiler)'"
                " order by 2",
                "gate|1|0 inner|2|1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(never_records_nothing_and_is_remembered),
        TEST(always_records_the_whole_subtree),
        TEST(ask_yes_records_unless_told_no),
        TEST(ask_no_records_only_when_told_yes),
        TEST(undecided_records_and_asks_again),
        TEST(the_log_explains_each_decision),
        TEST(patterns_match_names_files_and_lines),
        TEST(a_backslash_in_a_pattern_is_an_ordinary_character),
        TEST(a_function_that_is_named_late_is_still_matched),
        TEST(samples_start_at_the_first_accepted_frame),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
