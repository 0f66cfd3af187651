#include "analyze/overview.h"
#include "testing.h"

#define IN_MS(column) " " #column " / 1000000"
#define LINES "SELECT function, site_line," IN_MS(self_ns) "," IN_MS(total_ns) " FROM lines "

TEST(samples_give_times_counts_and_tiers) {
    build_sampled_profile(file);
    g_autoptr(model) profile = load(file);
    assert_rows(profile,
                "SELECT function," IN_MS(self_ns) "," IN_MS(
                    total_cpu_ns) ", samples, calls "
                                  "FROM functions WHERE kind != 'phase' ORDER BY 1",
                "a,150,750,150,NULL; b,2000,1300,2000,NULL; library,400,400,400,NULL; "
                "main,0,750,0,NULL; native,1450,200,1450,NULL");
    assert_rows(profile, "SELECT function," IN_MS(self_ns) " FROM tiers WHERE tier = 'jit'",
                "library,400");
    assert_int_equal(profile->threads[0].tick_ns, MS);
}

TEST(a_sample_counts_in_the_intervals_that_it_covers) {
    build_sampled_profile(file);
    g_autoptr(model) profile = load(file);
    assert_rows(profile,
                "SELECT thread," IN_MS(wall_ns) "," IN_MS(cpu_ns) ", function FROM activities",
                "0,1000,700,native; 1,1000,300,b; 0,1000,50,native; 1,1000,1000,b");
}

TEST(a_line_has_its_native_calls_in_self_and_all_callees_in_total) {
    build_sampled_profile(file);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, LINES "WHERE total_ns ORDER BY 1, 2",
                "a,NULL,50,50; a,21,300,300; a,22,0,1650; b,31,2000,2000; library,7,1650,1650; "
                "main,11,0,2000");
    assert_rows(profile,
                "SELECT" IN_MS(self_cpu_ns) "," IN_MS(total_cpu_ns) "," IN_MS(
                    native_ns) " FROM lines WHERE site_line IN (21, 22) ORDER BY site_line",
                "300,300,200; 0,400,0");
}

TEST(hiding_a_library_sends_its_costs_to_the_calling_line) {
    build_sampled_profile(file);
    g_autoptr(model) profile = load_filtered(file, (model_filter){.hide_library = TRUE});
    assert_rows(profile, LINES "WHERE function = 'a' ORDER BY 2",
                "a,NULL,50,50; a,21,300,300; a,22,1650,1650");
    assert_rows(profile,
                "SELECT function, site_line, bytes FROM allocations;"
                "SELECT function, site_line, bytes FROM live;"
                "SELECT function, site_line, waits FROM locks;"
                "SELECT function, site_line FROM states WHERE state = 'blocked'",
                "a,22,2000; a,22,300; a,22,4; a,22");
}

TEST(lines_follow_a_focus) {
    build_sampled_profile(file);
    g_autoptr(model) profile = load_filtered(file, (model_filter){.focus = "library"});
    assert_rows(profile, LINES, "library,7,1650,1650");
}

TEST(recursion_counts_at_the_innermost_activation) {
    PROCESS(file, .features = VMS_RECORD_SAMPLES);
    TREE(file, 1, {0, FN_A}, {1, FN_B}, {2, FN_A}, {3, FN_C});
    PLACES(file, 1, {0, 1, 21}, {1, 2, 31}, {2, 3, 22}, {3, 4, 41});
    SAMPLES(file, 1, {1, 2, 2, 1}, {3, 3, 3, 2}, {7, 4, 4, 4});
    end_process(file);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, LINES "ORDER BY 1, 2", "a,21,0,1; a,22,2,6; b,31,1,7; c,41,4,4");
}

TEST(places_that_are_missing_or_off_the_path_give_no_line) {
    PROCESS(file, .features = VMS_RECORD_SAMPLES);
    TREE(file, 1, {0, FN_MAIN}, {1, FN_A}, {1, FN_B});
    PLACES(file, 1, {0, 1, 11}, {1, 2, 21});
    SAMPLES(file, 1, {1, 3, 2, 1}, {3, 2, 99, 2});
    end_process(file);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, LINES "ORDER BY 1, 2",
                "a,NULL,2,2; b,NULL,1,1; main,NULL,0,2; main,11,0,1");
}

TEST(the_cost_of_calls_comes_out_of_their_lines) {
    PROCESS(file, .features = VMS_RECORD_CALLS);
    add_interval(file, 0, 100, 0, 0);
    TREE(file, 1, {0, FN_MAIN}, {1, FN_A, 2000000});
    PLACES(file, 1, {0, 1, 11}, {1, 2, 21}, {1, 2, 22});
    SAMPLES(file, 1, {200, 1, 1, 200}, {300, 2, 2, 100}, {600, 2, 3, 300});
    end_process(file);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, LINES "ORDER BY 1, 2", "a,21,75,75; a,22,225,225; main,11,100,400");
    g_autoptr(model) part = load_filtered(file, (model_filter){.from_ns = 300 * MS});
    assert_rows(part, "SELECT function," IN_MS(self_ns) " FROM functions WHERE self_ns ORDER BY 1",
                "(profiler),75; a,225");
}

TEST(with_the_exact_clock_samples_only_split_a_time) {
    PROCESS(file, .features = VMS_RECORD_CALLS,
            .flags = VMS__STREAM_EXACT_CLOCK | VMS__STREAM_STATES);
    TREE(file, 1, {0, FN_A, 1, 80 * MS}, {1, FN_B, 1, 5 * MS});
    PLACES(file, 1, {0, 1, 21}, {0, 1, 22});
    SAMPLES(file, 1, {10, 1, 1, 10}, {40, 1, 2, 30});
    end_process(file);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, LINES "WHERE self_ns ORDER BY 1, 2", "a,21,20,20; a,22,60,60; b,NULL,5,5");
    assert_rows(profile, "SELECT state," IN_MS(time_ns) " FROM states WHERE function = 'b'",
                "NULL,5");
}

TEST(the_phase_of_a_sample_is_a_child_of_its_node) {
    PROCESS(file, .features = VMS_RECORD_CALLS);
    TREE(file, 1, {0, FN_A, 1});
    PLACES(file, 1, {0, 1, 21});
    SAMPLES(file, 1, {10, 1, 1, 10}, {40, 1, 1, 30, .phase = VMS_FN_GC});
    end_process(file);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, "SELECT name," IN_MS(self_ns) " FROM phases", "(gc),30");
    assert_rows(profile, LINES, "a,21,40,40");
}

TEST(states_name_the_holder_of_the_global_lock) {
    static const char sql[] =
        "SELECT state, site_line," IN_MS(time_ns) ", holder, holder_name "
                                                  "FROM states WHERE function = 'b'";
    build_sampled_profile(file);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, sql, "global-lock,31,700,0,main; running,31,1300,NULL,NULL");
    assert_rows(profile, "SELECT function, site_line FROM findings WHERE rule = 'global-lock'",
                "a,22");
    g_autoptr(model) worker = load_filtered(file, (model_filter){.thread = "worker"});
    assert_rows(worker, sql, "global-lock,31,700,NULL,main; running,31,1300,NULL,NULL");
}

TEST(states_that_were_not_measured_are_unavailable) {
    PROCESS(file, .features = VMS_RECORD_SAMPLES);
    TREE(file, 1, {0, FN_A});
    SAMPLES(file, 1, {10, 1, 0, 10});
    end_process(file);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, "SELECT count(*) FROM states", "0");
    g_autoptr(GError) error = NULL;
    model_options options = {.filter.states = 1};
    assert_null(model_load_bytes(file->bytes, file->size, "p", &options, &error));
    assert_non_null(strstr(error->message, "has no states"));
}

TEST(a_state_filter_keeps_counts_only_with_their_state) {
    build_sampled_profile(file);
    g_autoptr(model) blocked =
        load_filtered(file, (model_filter){.states = 1 << VMS_STATE_BLOCKED});
    assert_rows(blocked, LINES "WHERE self_ns", "library,7,1250,1250");
    assert_false(blocked->metrics[METRIC_ALLOCS].available);
    assert_false(blocked->metrics[METRIC_LIVE].available);
    g_autoptr(model) running =
        load_filtered(file, (model_filter){.states = 1 << VMS_STATE_RUNNING});
    assert_int_equal(running->metrics[METRIC_WALL].sum, 2050 * MS);
    assert_int_equal(running->metrics[METRIC_ALLOCS].sum, 20);
}

TEST(rows_add_up_to_the_cpu_time_of_their_process) {
    build_sampled_profile(file);
    build_sampled_profile(file);
    g_autoptr(model) profile = load(file);
    assert_rows(profile,
                "SELECT sum(self_cpu_ns) - p.cpu_ns FROM nodes JOIN threads t ON t.id = thread "
                "JOIN processes p ON p.id = process GROUP BY p.id",
                "0; 0");
    assert_rows(profile,
                "SELECT function, self_ns," IN_MS(
                    self_cpu_ns) " FROM functions "
                                 "WHERE kind = 'phase' AND self_cpu_ns ORDER BY 1",
                "(other threads),0,200; (profiler),0,40");
    assert_rows(profile, "SELECT process, kind FROM threads",
                "0,program; 0,program; 1,program; 1,program; 0,foreign; 1,foreign");
    assert_int_equal(profile->metrics[METRIC_WALL].sum, 8000 * MS);
}

TEST(a_thread_of_the_vm_is_marked_and_its_waits_are_idle) {
    PROCESS(file, .features = VMS_RECORD_SAMPLES, .flags = VMS__STREAM_STATES);
    vms__row_begin(file);
    VMS__NUMBERS(file, 2, 0, 0, 0, 0);
    vms__row_text(file, "timer");
    VMS__NUMBERS(file, VMS__THREAD_SERVICE);
    vms__row_end(file);
    TREE(file, 2, {0, FN_A});
    SAMPLES(file, 2, {10, 1, 0, 0, 10, VMS_STATE_BLOCKED});
    end_process(file);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, "SELECT kind FROM threads; SELECT state FROM states",
                "program; service; idle");
}

TEST(a_service_thread_can_be_left_out_and_says_how_much) {
    PROCESS(file, .features = VMS_RECORD_SAMPLES, .flags = VMS__STREAM_STATES);
    vms__row_begin(file);
    VMS__NUMBERS(file, 2, 0, 0, 0, 0);
    vms__row_text(file, "compiler");
    VMS__NUMBERS(file, VMS__THREAD_SERVICE);
    vms__row_end(file);
    TREE(file, 1, {0, FN_B});
    TREE(file, 2, {0, FN_A});
    SAMPLES(file, 1, {40, 1, 0, 40}, {100, 0, 0, 0, 60, VMS_STATE_BLOCKED});
    SAMPLES(file, 2, {10, 1, 0, 0, 10, VMS_STATE_BLOCKED}, {30, 1, 0, 20});
    end_process(file);
    g_autoptr(model) busy = load_filtered(file, (model_filter){.hide_idle = true});
    assert_int_equal(busy->metrics[METRIC_WALL].sum, 60 * MS);

    model_filter filter = {.hide_idle = true, .hide_service = true, .to_ns = 70 * MS};
    g_autoptr(model) own = load_filtered(file, filter);
    assert_rows(own, "SELECT function, state FROM states", "b,running");
    idle_summary idle = overview_idleness(own);
    assert_int_equal(idle.idle_ns, 30 * MS);
    assert_int_equal(idle.service_threads, 1);
    assert_int_equal(idle.service_cpu_ns, 20 * MS);

    filter.focus = "b";
    g_autoptr(model) focused = load_filtered(file, filter);
    assert_int_equal(overview_idleness(focused).idle_ns, 0);
}

TEST(threads_keep_their_ids_when_other_processes_are_left_out) {
    static const char sql[] = "SELECT id, kind FROM threads WHERE process = 1";
    build_sampled_profile(file);
    build_sampled_profile(file);
    g_autoptr(model) whole = load(file);
    assert_rows(whole, sql, "2,program; 3,program; 5,foreign");
    g_autoptr(model) second = load_filtered(file, (model_filter){.process = "1"});
    assert_rows(second, sql, "2,program; 3,program; 5,foreign");
    g_autoptr(model) worker = load_filtered(file, (model_filter){.process = "1", .thread = "3"});
    assert_rows(worker, "SELECT thread FROM gcs UNION SELECT thread FROM nodes", "3");
}

TEST(a_sample_that_is_partly_in_the_stretch_counts_in_proportion) {
    build_sampled_profile(file);
    g_autoptr(model) profile =
        load_filtered(file, (model_filter){.from_ns = 290 * MS, .to_ns = 310 * MS});
    assert_rows(profile, LINES "WHERE self_ns ORDER BY 1",
                "a,21,10,10; b,31,20,20; library,7,10,10");
    assert_int_equal(profile->duration_ns, 20 * MS);
    assert_rows(profile, "SELECT" IN_MS(start_ns) "," IN_MS(duration_ns) ", cpu_ns FROM timeline",
                "290,20,21200000");
    assert_rows(profile, "SELECT cpu_ns - (SELECT sum(self_cpu_ns) FROM nodes) FROM processes",
                "0");
    assert_rows(profile, "SELECT count(*) FROM gcs; SELECT count(*) FROM censuses", "0; 0");
    assert_false(profile->metrics[METRIC_WALL].estimated);
}

TEST(counts_are_estimates_only_where_the_stretch_splits_an_update) {
    static const char sql[] = "SELECT count, estimated FROM allocations; SELECT seq FROM gcs;"
                              "SELECT value FROM meta WHERE key = 'estimated'";
    build_sampled_profile(file);
    g_autoptr(model) whole_update = load_filtered(file, (model_filter){.from_ns = 1000 * MS});
    assert_rows(whole_update, sql, "10,0; 2");
    g_autoptr(model) part = load_filtered(file, (model_filter){.from_ns = 1400 * MS});
    assert_rows(part, sql, "6,1; 2; allocs,alloc-bytes,lock-waits,lock-time");
}

TEST(the_stretches_of_a_run_add_up_to_the_whole) {
    build_sampled_profile(file);
    build_full_profile(file);
    g_autoptr(model) whole = load(file);
    g_autoptr(GRand) random = g_rand_new_with_seed(12);
    for (int round = 0; round < 20; round++) {
        uint64_t cut = (uint64_t)g_rand_int_range(random, 1, 4999) * MS;
        g_autoptr(model) before = load_filtered(file, (model_filter){.to_ns = cut});
        g_autoptr(model) after = load_filtered(file, (model_filter){.from_ns = cut});
        for (model_metric_id id = METRIC_CALLS; id <= METRIC_ALLOC_BYTES; id++)
            assert_in_range(before->metrics[id].sum + after->metrics[id].sum + 20,
                            whole->metrics[id].sum, whole->metrics[id].sum + 40);
    }
}

TEST(times_without_moments_are_estimated_in_a_stretch) {
    PROCESS(file, .features = VMS_RECORD_CALLS);
    add_interval(file, 0, 0, 0, 0);
    TREE(file, 1, {0, FN_A, 100, 1000 * MS});
    end_process(file);
    g_autoptr(model) profile = load_filtered(file, (model_filter){.to_ns = 250 * MS});
    assert_rows(profile, "SELECT calls," IN_MS(self_ns) ", estimated FROM functions WHERE calls",
                "25,250,1");
    g_autoptr(GError) error = NULL;
    model_options options = {.filter.from_ns = 2000 * MS};
    assert_null(model_load_bytes(file->bytes, file->size, "p", &options, &error));
    assert_string_equal(error->message, "p ends at 1.000 s, before --from");
}

static void one_busy_function(profile_builder *file, vms_features features) {
    PROCESS(file, .features = features, .flags = VMS_HOST_CALLS_DISTORT);
    add_interval(file, 0, 0, 0, 0);
    TREE(file, 1, {0, FN_A});
    SAMPLES(file, 1, {900, 1, 0, 900});
    end_process(file);
}

#define MARKS "SELECT distorted FROM functions WHERE function = 'a'; SELECT rule FROM findings"

TEST(distorted_times_are_marked_and_give_no_finding) {
    one_busy_function(file, VMS_RECORD_CALLS);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, MARKS, "1");
    assert_true(profile->metrics[METRIC_CPU].distorted);
}

TEST(hooks_that_are_not_set_distort_nothing) {
    one_busy_function(file, VMS_RECORD_SAMPLES);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, MARKS, "0; dominant-function");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_give_times_counts_and_tiers),
        cmocka_unit_test(a_sample_counts_in_the_intervals_that_it_covers),
        cmocka_unit_test(a_line_has_its_native_calls_in_self_and_all_callees_in_total),
        cmocka_unit_test(hiding_a_library_sends_its_costs_to_the_calling_line),
        cmocka_unit_test(lines_follow_a_focus),
        cmocka_unit_test(recursion_counts_at_the_innermost_activation),
        cmocka_unit_test(places_that_are_missing_or_off_the_path_give_no_line),
        cmocka_unit_test(the_cost_of_calls_comes_out_of_their_lines),
        cmocka_unit_test(with_the_exact_clock_samples_only_split_a_time),
        cmocka_unit_test(the_phase_of_a_sample_is_a_child_of_its_node),
        cmocka_unit_test(states_name_the_holder_of_the_global_lock),
        cmocka_unit_test(states_that_were_not_measured_are_unavailable),
        cmocka_unit_test(a_state_filter_keeps_counts_only_with_their_state),
        cmocka_unit_test(rows_add_up_to_the_cpu_time_of_their_process),
        cmocka_unit_test(a_thread_of_the_vm_is_marked_and_its_waits_are_idle),
        cmocka_unit_test(a_service_thread_can_be_left_out_and_says_how_much),
        cmocka_unit_test(threads_keep_their_ids_when_other_processes_are_left_out),
        cmocka_unit_test(a_sample_that_is_partly_in_the_stretch_counts_in_proportion),
        cmocka_unit_test(counts_are_estimates_only_where_the_stretch_splits_an_update),
        cmocka_unit_test(the_stretches_of_a_run_add_up_to_the_whole),
        cmocka_unit_test(times_without_moments_are_estimated_in_a_stretch),
        cmocka_unit_test(distorted_times_are_marked_and_give_no_finding),
        cmocka_unit_test(hooks_that_are_not_set_distort_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
