#include <glib/gstdio.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "session.h"

TEST_CASE(each_misuse_has_its_own_status) {
    vms_recording *second;
    assert_int_equal(vms_start(&host, NULL, &second), VMS_OFF);
    assert_int_equal(vms_pause(NULL), VMS_OFF);
    start("");
    vms_options *options = vms_options_new();
    assert_int_equal(vms_start(&host, options, &second), VMS_ALREADY_STARTED);
    assert_int_equal(vms__start(VMS_ABI + 1, &host, options, &second), VMS_WRONG_ABI);
    vms_options_free(options);
    assert_null(second);
    assert_int_equal(vms_resume(recording), VMS_NOT_PAUSED);
    assert_int_equal(vms_census(recording), VMS_UNSUPPORTED);
    assert_int_equal(vms_pause(recording), VMS_OK);
    assert_int_equal(vms_pause(recording), VMS_ALREADY_PAUSED);
    assert_int_equal(vms_stop(recording), VMS_OK);
    assert_int_equal(vms_stop(recording), VMS_STOPPED);
    assert_int_equal(vms_resume(recording), VMS_STOPPED);
    assert_null(vms_active());
    call("after_the_stop");
    finish();
    assert_string_equal(paths(), "");
}

TEST_CASE(an_unsupported_feature_names_what_the_vm_has) {
    host.supported = VMS_RECORD_CALLS | VMS_RECORD_GC;
    vms_options *options = options_of("record=calls,locks");
    assert_int_equal(vms_start(&host, options, &recording), VMS_UNSUPPORTED);
    assert_string_equal(vms_error(), "test cannot record locks; it can record calls, gc");
    assert_false(g_file_test(profile_path, G_FILE_TEST_EXISTS));
    vms_options_free(options);
}

TEST_CASE(bad_options_are_named) {
    static const char *const bad[][2] = {
        {"rate", "0"},   {"rate", "1.5"},       {"rate", "99999999999999999999999"},
        {"flush", "-1"}, {"record", "call"},    {"record", ""},
        {"clock", "x"},  {"signal", "KILL"},    {"alloc-rate", "1T"},
        {"only", ""},    {"paused", "perhaps"}, {"colour", "red"}};
    vms_options *options = vms_options_new();
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        assert_int_equal(vms_options_set(options, bad[i][0], bad[i][1]), VMS_INVALID);
        assert_non_null(strstr(vms_error(), bad[i][0]));
    }
    vms_options_free(options);
    start("alloc_rate=1.5k");
    assert_int_equal(vms_setting_of(recording, VMS_SETTING_ALLOC_RATE), 1536);
    assert_true(vms_records(recording, VMS_RECORD_ALLOC));
}

TEST_CASE(nothing_is_counted_or_timed_while_paused) {
    static const char *const modes[] = {"paused=1", "paused=1 clock=exact"};
    for (size_t i = 0; i < G_N_ELEMENTS(modes); i++) {
        start(modes[i]);
        enter("outer", 0);
        uint64_t paused_ns = doze(50 * MS);
        uint64_t begin = vms_now_ns();
        vms_resume(recording);
        call("inner");
        vms_pause(recording);
        uint64_t recorded_ns = vms_now_ns() - begin;
        call("inner");
        paused_ns += doze(50 * MS);
        finish();
        assert_string_equal(paths(), "outer/inner|1");
        assert_in_range(number("select sum(raw_self_ns) from nodes"), 1, recorded_ns + MS);
        assert_true(number("select paused_ns from processes") >= (int64_t)paused_ns);
    }
}

static void on_pause(void *told, bool paused) {
    __atomic_store_n((bool *)told, paused, __ATOMIC_RELEASE);
}

TEST_CASE(the_signal_pauses_and_resumes) {
    static bool told_paused;
    host.context = &told_paused;
    host.on_pause = on_pause;
    start("signal=USR2");
    for (int i = 0; i < 2; i++) {
        raise(SIGUSR2);
        for (int tries = 0; __atomic_load_n(&told_paused, __ATOMIC_ACQUIRE) == i; tries++) {
            assert_true(tries < 20000);
            doze(MS);
        }
        call(i ? "resumed" : "paused");
    }
    finish();
    assert_string_equal(paths(), "resumed|1");
}

static void list_result(void *text, const vms_result *result) {
    if (result->calls)
        g_string_append_printf(text, "%s=%d;", result->info.name, (int)result->calls);
}

static void assert_results(bool reset, const char *expected) {
    g_autoptr(GString) text = g_string_new(NULL);
    assert_int_equal(vms_results(recording, reset, list_result, text), VMS_OK);
    assert_string_equal(text->str, expected);
}

TEST_CASE(results_reset_without_touching_the_profile) {
    start_with(vms_options_new());
    call("a");
    call("a");
    assert_results(false, "a=2;");
    assert_results(true, "a=2;");
    call("b");
    vms_stop(recording);
    assert_results(false, "b=1;");
    assert_false(g_file_test(profile_path, G_FILE_TEST_EXISTS));
    assert_int_equal(vms_save(recording, profile_path), VMS_OK);
    finish();
    assert_string_equal(paths(), "a|2 b|1");
}

TEST_CASE(saving_copies_a_profile_that_has_a_file) {
    g_autofree char *copy = g_build_filename(folder, "copy.vms", NULL);
    start("");
    call("a");
    assert_int_equal(vms_save(recording, profile_path), VMS_OK);
    assert_int_equal(vms_save(recording, copy), VMS_OK);
    call("b");
    finish();
    assert_string_equal(paths(), "a|1 b|1");
    assert_int_equal(g_rename(copy, profile_path), 0);
    load();
    assert_string_equal(paths(), "a|1");
}

TEST_CASE(a_profile_is_replaced_or_appended_to) {
    static const char *const settings[] = {"", "", "append=1"};
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        start(settings[i]);
        call("a");
        finish();
    }
    assert_string_equal(paths(), "a|2");
}

TEST_CASE(a_file_that_is_not_a_profile_is_left_alone) {
    g_autofree char *text = NULL;
    g_file_set_contents(profile_path, "print('my program')", -1, NULL);
    vms_options *options = options_of("");
    assert_int_equal(vms_start(&host, options, &recording), VMS_INVALID);
    vms_options_free(options);
    g_file_get_contents(profile_path, &text, NULL, NULL);
    assert_string_equal(text, "print('my program')");
}

TEST_CASE(notes_are_kept_once_and_losses_add_up) {
    start("");
    for (int i = 0; i < 2; i++) {
        vms_note(recording, VMS_RECORD_GC, "Collections are hidden.");
        vms_meta(recording, "build", "debug");
        vms_loss(recording, "samples in sandboxes", 2);
        vms_flush(recording);
    }
    finish();
    assert_rows("select topic, text from notes", "gc|Collections are hidden.");
    assert_rows("select value from meta where key = 'build'", "debug");
    assert_int_equal(lost("samples in sandboxes"), 4);
}

TEST_CASE(a_profile_that_went_to_a_device_cannot_be_saved) {
    start("output=/dev/null");
    assert_int_equal(vms_save(recording, profile_path), VMS_INVALID);
    assert_false(g_file_test(profile_path, G_FILE_TEST_EXISTS));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_misuse_has_its_own_status),
        TEST(an_unsupported_feature_names_what_the_vm_has),
        TEST(bad_options_are_named),
        TEST(nothing_is_counted_or_timed_while_paused),
        TEST(the_signal_pauses_and_resumes),
        TEST(results_reset_without_touching_the_profile),
        TEST(saving_copies_a_profile_that_has_a_file),
        TEST(a_profile_is_replaced_or_appended_to),
        TEST(a_file_that_is_not_a_profile_is_left_alone),
        TEST(notes_are_kept_once_and_losses_add_up),
        TEST(a_profile_that_went_to_a_device_cannot_be_saved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
