#include "support.h"

static vms_fn nameless_fn;
static vms_label nameless_class;

static void trace_without_names(void) {
    nameless_fn = vms_fn_reserve(VMS_KIND_NATIVE);
    nameless_class = vms_label_reserve();
    start_tracing("record", "trace,alloc", NULL);
    script("never called");
    for (int i = 1; i <= 3; i++) {
        call(script("known"));
        call(nameless_fn);
        vms_alloc(run.thread, 0x1000 * i, 32, nameless_class, 0, 0);
    }
}

static void name_what_lacks_one(void *counts, const vms_reference *reference) {
    ((int *)counts)[reference->named]++;
    if (reference->named)
        return;
    uint32_t process = reference->process;
    assert_int_equal(reference->fn
                         ? vms_reader_name_fn(run.reader, process, reference->fn, "late", "a.vm", 8)
                         : vms_reader_name_label(run.reader, process, reference->type, "Late"),
                     VMS_OK);
}

static void names_given_after_the_run_reach_the_reader_and_the_model(void **state G_GNUC_UNUSED) {
    trace_without_names();
    stop_tracing();
    read_events();
    assert_null(vms_reader_fn(run.reader, 0, nameless_fn).name);
    int counts[2] = {0};
    assert_int_equal(vms_reader_references(run.reader, name_what_lacks_one, counts), VMS_OK);
    assert_int_equal(counts[false], 2);
    assert_int_equal(counts[true], 1);
    assert_string_equal(vms_reader_label(run.reader, 0, nameless_class), "Late");
    assert_int_equal(calls_in_model("late"), 0);

    assert_int_equal(vms_reader_save_names(run.reader), VMS_OK);
    read_events();
    vms_fn_info info = vms_reader_fn(run.reader, 0, nameless_fn);
    assert_string_equal(info.file, "a.vm");
    assert_true(info.line == 8 && info.kind == VMS_KIND_NATIVE);
    assert_int_equal(calls_in_model("late"), 3);
    g_autoptr(model) profile = load_model();
    assert_string_equal(profile->allocations[0].type, "Late");
    assert_true(profile->processes[0].ended_cleanly && !profile->warning_count);
}

static void a_later_name_replaces_an_earlier_one(void **state G_GNUC_UNUSED) {
    trace_without_names();
    stop_tracing();
    const char *const names[] = {"draft", "final"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        read_events();
        assert_int_equal(vms_reader_name_fn(run.reader, 0, nameless_fn, names[i], NULL, 0), VMS_OK);
        assert_int_equal(vms_reader_save_names(run.reader), VMS_OK);
    }
    assert_int_equal(calls_in_model("final"), 3);
}

static void a_running_or_unknown_process_cannot_be_given_names(void **state G_GNUC_UNUSED) {
    trace_without_names();
    vms_flush(run.recording);
    read_events();
    assert_int_equal(vms_reader_name_label(run.reader, 0, nameless_class, "x"), VMS_INVALID);
    assert_non_null(g_strrstr(vms_error(), "still recording"));
    assert_int_equal(vms_reader_name_label(run.reader, 1, nameless_class, "x"), VMS_INVALID);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TRACE_TEST(names_given_after_the_run_reach_the_reader_and_the_model),
        TRACE_TEST(a_later_name_replaces_an_earlier_one),
        TRACE_TEST(a_running_or_unknown_process_cannot_be_given_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
