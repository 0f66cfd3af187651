#include "testing.h"

/* Each call costs a microsecond. */
static void begin(profile_builder *file, uint32_t flags) {
    PROCESS(file, .features = VMS_RECORD_CALLS | VMS_RECORD_ALLOC, .flags = flags);
    add_interval(file, 0, 1000, 400, 100);
}

#define SELF_MS "SELECT function, round(self_ns / 1e6) FROM functions WHERE id ORDER BY function"

TEST(half_of_a_calls_cost_falls_on_each_side) {
    begin(file, 0);
    TREE(file, 1, {0, FN_MAIN, 1, 200 * MS}, {1, FN_A, 100000, 80 * MS},
         {1, FN_NATIVE, 100000, 30 * MS});
    g_autoptr(model) profile = load(file);
    assert_rows(profile, SELF_MS, "(profiler),140.0; a,30.0; main,130.0; native,10.0");
    assert_rows(profile, "SELECT raw_self_ns FROM functions WHERE function = 'a'", "80000000");
}

TEST(each_interval_has_its_own_cost_and_reentries_and_allocations_pay_too) {
    begin(file, 0);
    TREE(file, 1, {0, FN_MAIN, 1, 500 * MS}, {1, FN_A, 100000, 500 * MS});
    add_interval(file, 1, 3000, 0, 0);
    HEADED(file, VMS__CHUNK_METRICS, 1);
    VMS__ROW(file, 2, 50000, 0, 0, 50000);
    HEADED(file, VMS__CHUNK_DETAILS, 1);
    VMS__ROW(file, VMS__DETAIL_ALLOC, vms__zigzag(2), 100000, 1);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, SELF_MS, "(profiler),410.0; a,290.0; main,300.0");
}

TEST(a_cost_measured_late_covers_the_intervals_before) {
    PROCESS(file, .features = VMS_RECORD_CALLS);
    add_interval(file, 0, 0, 0, 0);
    TREE(file, 1, {0, FN_MAIN, 1, 100 * MS}, {1, FN_A, 100000, 100 * MS});
    add_interval(file, 1, 1000, 0, 0);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, SELF_MS, "(profiler),100.0; a,50.0; main,50.0");
}

TEST(a_function_that_cannot_pay_passes_the_rest_to_its_busy_caller) {
    begin(file, 0);
    TREE(file, 1, {0, FN_MAIN, 1, 200 * MS}, {1, FN_A, 100000, 20 * MS}, {1, FN_B, 1, 100 * MS});
    g_autoptr(model) profile = load(file);
    assert_rows(profile, SELF_MS, "(profiler),100.0; a,0.0; b,100.0; main,120.0");
}

TEST(a_function_that_cannot_pay_passes_the_rest_to_its_busy_callee) {
    begin(file, 0);
    TREE(file, 1, {0, FN_MAIN, 1, 20 * MS}, {1, FN_A, 100000, 200 * MS});
    g_autoptr(model) profile = load(file);
    assert_rows(profile, SELF_MS, "(profiler),100.0; a,120.0; main,0.0");
}

TEST(a_cost_measured_too_high_never_reaches_a_function_called_once) {
    begin(file, VMS__STREAM_EXACT_CLOCK);
    TREE(file, 1, {0, FN_MAIN, 1, 10 * MS}, {1, FN_A, 100000, 10 * MS}, {1, FN_B, 1, 300 * MS});
    g_autoptr(model) profile = load(file);
    assert_rows(profile, SELF_MS, "(profiler),20.0; a,0.0; b,300.0; main,0.0");
}

TEST(a_busy_function_that_is_left_with_no_time_gets_a_note) {
    begin(file, 0);
    TREE(file, 1, {0, FN_A, 1, 900 * MS}, {0, FN_B, 1, 900 * MS});
    HEADED(file, VMS__CHUNK_DETAILS, 1);
    VMS__ROW(file, VMS__DETAIL_ALLOC, vms__zigzag(1), 10000000);
    VMS__ROW(file, VMS__DETAIL_ALLOC, vms__zigzag(1), 5000000);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, "SELECT substr(text, 1, 26) FROM notes", "The time of a is too small");
}

TEST(a_busy_function_that_keeps_under_a_fifth_of_its_cost_gets_a_note) {
    begin(file, 0);
    TREE(file, 1, {0, FN_A, 1, 1100 * MS}, {0, FN_B, 1, 1300 * MS});
    HEADED(file, VMS__CHUNK_DETAILS, 1);
    VMS__ROW(file, VMS__DETAIL_ALLOC, vms__zigzag(1), 10000000);
    VMS__ROW(file, VMS__DETAIL_ALLOC, vms__zigzag(1), 10000000);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, SELF_MS, "(profiler),2000.0; a,100.0; b,300.0");
    assert_rows(profile, "SELECT substr(text, 1, 26) FROM notes", "The time of a is too small");
}

TEST(a_busy_call_path_pays_for_itself) {
    begin(file, 0);
    TREE(file, 1, {0, FN_A, 1, 100 * MS}, {1, FN_C, 100000, 60 * MS}, {0, FN_B, 1},
         {3, FN_C, 1, 100 * MS});
    g_autoptr(model) profile = load(file);
    assert_rows(profile, "SELECT round(self_ns / 1e6) FROM nodes WHERE depth = 2", "10.0; 100.0");
}

static void add_waiting_tree(profile_builder *file, uint64_t caller_wall, uint64_t callee_wall) {
    begin(file, 0);
    TREE(file, 1, {0, FN_MAIN, 1}, {1, FN_A, 100000});
    HEADED(file, VMS__CHUNK_METRICS, 1);
    VMS__ROW(file, 1, 0, caller_wall, 60 * MS);
    VMS__ROW(file, 1, 0, callee_wall, 60 * MS);
}

TEST(waiting_for_a_cpu_stretches_the_cost_in_wall_time) {
    add_waiting_tree(file, 180 * MS, 180 * MS);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, SELF_MS, "(profiler),300.0; a,30.0; main,30.0");
}

TEST(sleeping_does_not_stretch_the_cost) {
    add_waiting_tree(file, 1060 * MS, 60 * MS);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, SELF_MS, "(profiler),100.0; a,10.0; main,1010.0");
}

TEST(the_profilers_own_frames_gather_under_the_root) {
    PROCESS(file, .features = VMS_RECORD_CALLS);
    TREE(file, 1, {0, FN_A, 1, 10}, {1, VMS_FN_PROFILER, 1, 5}, {2, FN_B, 9, 2});
    g_autoptr(model) profile = load(file);
    assert_rows(profile, "SELECT function, total_ns FROM functions",
                "(thread),17; (profiler),7; a,10");
    assert_int_equal(profile->metrics[METRIC_WALL].sum, 10);
}

/* Two thirds of the raw time is cost, and one node in ten gets a tick. Clamping by node would
 * report nearly three times the truth. */
static void check_sparse_ticks(profile_builder *file, uint64_t functions) {
    enum { NODES = 30000, CALLS = 66, TRUE_NS = 34000 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree node_spec *nodes = g_new0(node_spec, NODES);
    begin(file, 0);
    begin_chunk(file, VMS__CHUNK_FUNCTIONS);
    for (uint64_t i = 0; i < functions; i++)
        VMS__ROW(file, 100 + i);
    double luck = 0;
    for (uint64_t i = 0; i < NODES; i++) {
        bool hit = g_rand_double(random) < 0.1;
        uint64_t fn = 100 + (uint64_t)g_rand_int_range(random, 0, (gint32)functions);
        nodes[i] = (node_spec){i, fn, CALLS, hit ? MS : 0};
        luck += (double)nodes[i].time_ns - (CALLS * 1000 + TRUE_NS);
    }
    add_tree(file, 1, nodes, NODES);
    g_autoptr(model) profile = load(file);
    double expected = (double)NODES * TRUE_NS + luck;
    assert_in_range(profile->metrics[METRIC_WALL].sum, expected * 0.99, expected * 1.01);
}

TEST(the_total_is_unbiased_when_most_nodes_get_no_tick) { check_sparse_ticks(file, 50); }

TEST(the_total_is_unbiased_when_most_functions_get_no_tick) { check_sparse_ticks(file, 20000); }

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(half_of_a_calls_cost_falls_on_each_side),
        cmocka_unit_test(each_interval_has_its_own_cost_and_reentries_and_allocations_pay_too),
        cmocka_unit_test(a_cost_measured_late_covers_the_intervals_before),
        cmocka_unit_test(a_function_that_cannot_pay_passes_the_rest_to_its_busy_caller),
        cmocka_unit_test(a_function_that_cannot_pay_passes_the_rest_to_its_busy_callee),
        cmocka_unit_test(a_cost_measured_too_high_never_reaches_a_function_called_once),
        cmocka_unit_test(a_busy_function_that_is_left_with_no_time_gets_a_note),
        cmocka_unit_test(a_busy_function_that_keeps_under_a_fifth_of_its_cost_gets_a_note),
        cmocka_unit_test(a_busy_call_path_pays_for_itself),
        cmocka_unit_test(waiting_for_a_cpu_stretches_the_cost_in_wall_time),
        cmocka_unit_test(sleeping_does_not_stretch_the_cost),
        cmocka_unit_test(the_profilers_own_frames_gather_under_the_root),
        cmocka_unit_test(the_total_is_unbiased_when_most_nodes_get_no_tick),
        cmocka_unit_test(the_total_is_unbiased_when_most_functions_get_no_tick),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
