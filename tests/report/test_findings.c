/* What lies near a rule's edge, where a real program cannot be held steady. */
#include "analyze/breakdown.h"
#include "testing.h"

#define MB ((uint64_t)1000000)

static void assert_findings(profile_builder *file, const char *columns, const char *rule,
                            const char *rows) {
    end_process(file);
    g_autoptr(model) profile = load(file);
    g_autofree char *sql =
        g_strdup_printf("select %s from findings where rule = '%s'", columns, rule);
    assert_rows(profile, sql, rows);
}

/* One second in which a and b take half each, under main. */
static void begin_run(profile_builder *file, vms_features features) {
    PROCESS(file, .features = VMS_RECORD_CALLS | features, .flags = VMS_HOST_TIERS);
    add_interval(file, 0, 0, 0, 0);
    TREE(file, 1, {0, FN_MAIN, 1}, {1, FN_A, 1, 500 * MS}, {1, FN_B, 1, 500 * MS});
}

static void add_collection(profile_builder *file, uint64_t seq, uint64_t start_ms) {
    HEADED(file, VMS__CHUNK_COLLECTIONS, seq, 1, VMS_GC_FULL, 0, start_ms * MS);
}

/* Line 21 of a holds these sizes in turn, beside a steady 8 MB in b. */
static void add_sizes(profile_builder *file, bool collects, const uint64_t megabytes[6]) {
    begin_run(file, VMS_RECORD_ALLOC | VMS_RECORD_LIVE);
    for (uint64_t i = 0; i < 6; i++) {
        if (collects)
            add_collection(file, i + 1, (i + 1) * 100 - 50);
        HEADED(file, VMS__CHUNK_CENSUS, i + 1, VMS__CENSUS_TIMER, (i + 1) * 100 * MS);
        VMS__ROW(file, 1, 2, 21, LABEL_TABLE, 0, 100, megabytes[i] * MB);
        VMS__ROW(file, 1, 3, 31, LABEL_TABLE, 0, 100, 8 * MB);
    }
}

static void add_censuses(profile_builder *file, const uint64_t megabytes[6]) {
    add_sizes(file, true, megabytes);
}

TEST(garbage_that_no_collection_has_seen_is_no_leak_and_no_holder) {
    add_sizes(file, false, (uint64_t[]){5, 10, 15, 20, 25, 30});
    end_process(file);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, "select what from findings where rule like 'heap%'", "");
}

TEST(objects_that_each_collection_frees_are_no_holder) {
    add_censuses(file, (uint64_t[]){30, 30, 30, 30, 30, 30});
    g_autoptr(model) kept = load(file);
    assert_rows(kept, "select function from findings where rule = 'heap-holder'", "a");
    HEADED(file, VMS__CHUNK_FREES, 3, LABEL_TABLE, VMS__AGE_YOUNG, 100, 30 * MB);
    HEADED(file, VMS__CHUNK_DETAILS, 1);
    VMS__ROW(file, VMS__DETAIL_ALLOC, vms__zigzag(2), 600, 180 * MB, 21, LABEL_TABLE);
    assert_findings(file, "what", "heap-holder", "");
}

TEST(the_worker_that_leaks_most_is_named) {
    add_censuses(file, (uint64_t[]){2, 4, 6, 8, 10, 12});
    end_process(file);
    add_censuses(file, (uint64_t[]){10, 20, 30, 40, 50, 60});
    assert_findings(file, "process, amount, unit", "heap-growth", "1,50000000,bytes");
}

/* One interval a second, in which the heap is this part of resident memory; 0 is unknown. */
static void add_resident(profile_builder *file, double heap_part, const uint64_t megabytes[7]) {
    PROCESS(file, .features = VMS_RECORD_SAMPLES);
    for (uint64_t i = 0; i < 7; i++)
        HEADED(file, VMS__CHUNK_INTERVAL, i * 1000 * MS, (i + 1) * 1000 * MS, 0,
               megabytes[i] * MB + 1, (uint64_t)(heap_part * (double)(megabytes[i] * MB)));
    end_process(file);
}

#define MEMORY_RULES "select rule from findings where rule like '%heap%'"

TEST(resident_growth_is_outside_the_heap_only_where_the_heap_is_known_to_be_small) {
    const struct {
        double heap_part;
        const char *rule;
    } cases[] = {{0.1, "outside-heap"}, {0.8, "heap-growth"}, {0, "heap-growth"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        builder_clear(file);
        *file = (profile_builder){0};
        add_resident(file, cases[i].heap_part, (uint64_t[]){50, 80, 110, 140, 170, 200, 20});
        g_autoptr(model) profile = load(file);
        assert_rows(profile, MEMORY_RULES, cases[i].rule);
    }
}

TEST(resident_memory_that_levels_off_is_no_growth) {
    add_resident(file, 0.1, (uint64_t[]){50, 100, 150, 200, 230, 230, 230});
    g_autoptr(model) profile = load(file);
    assert_rows(profile, MEMORY_RULES, "");
}

TEST(a_short_last_update_is_no_plateau) {
    PROCESS(file, .features = VMS_RECORD_SAMPLES);
    for (uint64_t i = 0; i < 6; i++)
        HEADED(file, VMS__CHUNK_INTERVAL, i * 1000 * MS, (i + 1) * 1000 * MS, 0,
               (50 + 30 * i) * MB + 1);
    HEADED(file, VMS__CHUNK_INTERVAL, 6000 * MS, 6010 * MS, 0, 200 * MB + 1);
    assert_findings(file, "rule", "heap-growth", "heap-growth");
}

TEST(a_job_that_moves_on_to_other_work_as_it_grows_is_no_leak) {
    for (uint64_t last_node = 1; last_node <= 2; last_node++) {
        builder_clear(file);
        *file = (profile_builder){0};
        PROCESS(file, .features = VMS_RECORD_SAMPLES, .flags = VMS__STREAM_STATES);
        TREE(file, 1, {0, FN_A}, {0, FN_B});
        for (uint64_t i = 0; i < 7; i++) {
            HEADED(file, VMS__CHUNK_INTERVAL, i * 1000 * MS, (i + 1) * 1000 * MS, 0,
                   (50 + 30 * i) * MB + 1);
            SAMPLES(file, 1, {(i + 1) * 1000, i < 4 ? 1 : last_node, 0, 1000});
        }
        end_process(file);
        g_autoptr(model) profile = load(file);
        assert_rows(profile, MEMORY_RULES, last_node == 1 ? "heap-growth" : "");
    }
}

TEST(library_time_that_a_filter_moved_is_not_blamed_on_the_algorithm) {
    PROCESS(file, .features = VMS_RECORD_CALLS);
    add_interval(file, 0, 0, 0, 0);
    TREE(file, 1, {0, FN_A, 1}, {1, FN_LIBRARY, 1, 900 * MS});
    end_process(file);
    g_autoptr(model) profile = load_filtered(file, (model_filter){.hide_library = true});
    assert_rows(profile,
                "select function, what like '%with the library code%', advice like '%algorithm%' "
                "from findings",
                "a,1,0");
}

/* The main thread is blocked in a throughout, and a second thread is in b. */
static void begin_two_threads(profile_builder *file) {
    PROCESS(file, .features = VMS_RECORD_SAMPLES, .flags = VMS__STREAM_STATES);
    ROW_WITH(file, TEXTS("worker"), 2, 1, 0, 0, 0);
    add_interval(file, 0, 0, 0, 0);
    TREE(file, 1, {0, FN_A});
    TREE(file, 2, {0, FN_B});
    SAMPLES(file, 1, {1000, 1, 0, 0, 1000, VMS_STATE_BLOCKED});
}

TEST(a_wait_beside_other_work_holds_nothing_up) {
    begin_two_threads(file);
    SAMPLES(file, 2, {1000, 1, 0, 100, 900});
    assert_findings(file, "what", "mostly-waiting", "");
    g_autoptr(model) alone = load_filtered(file, (model_filter){.thread = "main"});
    assert_rows(alone, "select what from findings where rule = 'mostly-waiting'", "");
}

TEST(a_wait_counts_while_nothing_runs_and_a_reader_beside_it_does_not) {
    begin_two_threads(file);
    SAMPLES(file, 2, {200, 1, 0, 200}, {1000, 1, 0, 0, 800, VMS_STATE_BLOCKED});
    assert_findings(file, "function, share, amount", "mostly-waiting", "a,0.5,1000000000");
}

TEST(a_share_of_a_few_running_samples_is_no_finding) {
    begin_two_threads(file);
    SAMPLES(file, 2, {1000, 1, 0, 50, 0});
    assert_findings(file, "what", "dominant-function", "");
}

TEST(a_guard_that_fails_seldom_in_a_long_run_is_no_finding) {
    begin_run(file, VMS_RECORD_JIT);
    HEADED(file, VMS__CHUNK_DETAILS, 1);
    VMS__ROW(file, VMS__DETAIL_JIT + VMS_JIT_DEOPT_ONE, vms__zigzag(2), 20000, 0, 23, LABEL_REASON,
             0, FN_A);
    g_autoptr(model) brief = load(file);
    assert_rows(brief, "select amount from findings where rule like 'repeated%'", "20000");
    for (uint64_t second = 1; second < 10; second++)
        add_interval(file, second, 0, 0, 0);
    assert_findings(file, "what", "repeated-deoptimisation", "");
}

TEST(exits_with_no_place_are_not_those_of_one_guard) {
    begin_run(file, VMS_RECORD_JIT);
    HEADED(file, VMS__CHUNK_DETAILS, 1);
    VMS__ROW(file, VMS__DETAIL_JIT + VMS_JIT_DEOPT_ONE, 0, 20000, 0, 0, LABEL_REASON);
    assert_findings(file, "what", "repeated-deoptimisation", "");
}

TEST(a_leak_is_found_through_garbage_and_beside_a_larger_holder) {
    add_censuses(file, (uint64_t[]){3, 1, 2, 5, 6, 4});
    assert_findings(file, "function, site_line", "heap-growth", "a,21");
}

TEST(a_cache_that_fills_and_stays_full_is_no_leak) {
    add_censuses(file, (uint64_t[]){1, 10, 20, 20, 21, 21});
    assert_findings(file, "what", "heap-growth", "");
}

TEST(garbage_that_comes_and_goes_is_no_leak) {
    add_censuses(file, (uint64_t[]){1, 10, 1, 20, 1, 30});
    assert_findings(file, "what", "heap-growth", "");
}

TEST(objects_that_stay_alive_are_no_churn) {
    add_censuses(file, (uint64_t[]){5, 10, 15, 20, 25, 30});
    HEADED(file, VMS__CHUNK_DETAILS, 1);
    VMS__ROW(file, VMS__DETAIL_ALLOC, vms__zigzag(2), 500000, 40 * MB, 21, LABEL_TABLE);
    assert_findings(file, "what", "allocation-churn", "");
}

TEST(a_few_long_waits_do_not_hide_real_contention) {
    begin_run(file, VMS_RECORD_LOCKS);
    HEADED(file, VMS__CHUNK_DETAILS, 1);
    VMS__ROW(file, VMS__DETAIL_LOCK, vms__zigzag(2), 2, 450 * MS, 0, LABEL_TABLE);
    VMS__ROW(file, VMS__DETAIL_LOCK, vms__zigzag(1), 50, 250 * MS, 0, LABEL_STRING);
    assert_findings(file, "function, share", "lock-contention", "b,0.25");
}

TEST(interpreting_is_no_fault_where_nothing_compiles) {
    begin_run(file, VMS_RECORD_JIT);
    assert_findings(file, "what", "stays-interpreted", "");
}

TEST(only_the_function_that_is_mostly_interpreted_is_named) {
    PROCESS(file, .features = VMS_RECORD_CALLS, .flags = VMS_HOST_TIERS);
    add_interval(file, 0, 0, 0, 0);
    TREE(file, 1, {0, FN_A, 1, 300 * MS}, {0, FN_A, 1, 500 * MS, VMS_TIER_JIT},
         {0, FN_B, 1, 200 * MS});
    assert_findings(file, "function, share", "stays-interpreted", "b,0.2");
}

TEST(repeated_invalidation_is_found_with_its_line) {
    begin_run(file, VMS_RECORD_JIT);
    HEADED(file, VMS__CHUNK_DETAILS, 1);
    VMS__ROW(file, VMS__DETAIL_JIT + VMS_JIT_DEOPT_ALL, vms__zigzag(2), 3000, 0, 22, LABEL_REASON,
             0, FN_A);
    VMS__ROW(file, VMS__DETAIL_JIT + VMS_JIT_DEOPT_ONE, 0, 1000, 0, 23, LABEL_REASON, 0, FN_A);
    assert_findings(file, "site_line, share", "repeated-deoptimisation", "22,0.75");
}

TEST(compile_time_that_is_only_a_total_still_counts) {
    begin_run(file, VMS_RECORD_JIT);
    HEADED(file, VMS__CHUNK_DETAILS, 1);
    VMS__ROW(file, VMS__DETAIL_JIT + VMS_JIT_COMPILED, vms__zigzag(2), 600, 250 * MS, 0, 0, 0,
             FN_A);
    assert_findings(file, "share", "compiler-share", "0.25");
}

TEST(a_dominant_native_function_is_placed_at_its_main_caller) {
    PROCESS(file, .features = VMS_RECORD_CALLS);
    add_interval(file, 0, 0, 0, 0);
    TREE(file, 1, {0, FN_A, 1, 200 * MS}, {1, FN_NATIVE, 1, 100 * MS}, {0, FN_B, 1},
         {3, FN_NATIVE, 1, 700 * MS});
    assert_findings(file, "function, share, what like 'native takes 80%'", "dominant-function",
                    "b,0.8,1");
}

TEST(dominant_library_code_names_the_function_that_leads_to_it) {
    PROCESS(file, .features = VMS_RECORD_CALLS);
    add_interval(file, 0, 0, 0, 0);
    TREE(file, 1, {0, FN_A, 1}, {1, FN_LIBRARY, 1, 200 * MS}, {0, FN_B, 1}, {3, FN_NATIVE, 1},
         {4, FN_LIBRARY, 1, 800 * MS});
    assert_findings(file, "function, what like '% mostly from b.'", "dominant-function", "b,1");
}

TEST(the_breakdown_splits_tiers_and_counts_subphases_as_the_collector) {
    PROCESS(file, .features = VMS_RECORD_CALLS, .flags = VMS_HOST_TIERS);
    add_interval(file, 0, 0, 0, 0);
    TREE(file, 1, {0, FN_A, 1, 100 * MS}, {0, FN_A, 1, 300 * MS, VMS_TIER_JIT},
         {1, FN_NATIVE, 1, 50 * MS}, {1, VMS_FN_GC, 1, 10 * MS}, {4, FN_MARK, 1, 60 * MS},
         {1, VMS_FN_COMPILE, 1, 20 * MS});
    begin_chunk(file, VMS__CHUNK_FUNCTIONS);
    ROW_WITH(file, TEXTS("(compile)"), VMS_FN_COMPILE, VMS_KIND_PHASE, 0);
    HEADED(file, VMS__CHUNK_METRICS, 1, 0, 0);
    VMS__ROW(file, 3, 0, 400 * MS, 0);
    end_process(file);
    g_autoptr(model) profile = load(file);
    g_autoptr(breakdown) parts = breakdown_of(profile);
    const uint64_t expected[PART_COUNT] = {
        [PART_INTERPRETER] = 100 * MS, [PART_COMPILED] = 300 * MS, [PART_NATIVE] = 50 * MS,
        [PART_COLLECTOR] = 70 * MS,    [PART_COMPILER] = 20 * MS,  [PART_WAITING] = 400 * MS};
    for (breakdown_part part = 0; part < PART_COUNT; part++)
        assert_int_equal(parts->wall_ns[part], expected[part]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(garbage_that_no_collection_has_seen_is_no_leak_and_no_holder),
        cmocka_unit_test(objects_that_each_collection_frees_are_no_holder),
        cmocka_unit_test(the_worker_that_leaks_most_is_named),
        cmocka_unit_test(
            resident_growth_is_outside_the_heap_only_where_the_heap_is_known_to_be_small),
        cmocka_unit_test(resident_memory_that_levels_off_is_no_growth),
        cmocka_unit_test(a_short_last_update_is_no_plateau),
        cmocka_unit_test(a_job_that_moves_on_to_other_work_as_it_grows_is_no_leak),
        cmocka_unit_test(library_time_that_a_filter_moved_is_not_blamed_on_the_algorithm),
        cmocka_unit_test(a_wait_beside_other_work_holds_nothing_up),
        cmocka_unit_test(a_wait_counts_while_nothing_runs_and_a_reader_beside_it_does_not),
        cmocka_unit_test(a_share_of_a_few_running_samples_is_no_finding),
        cmocka_unit_test(a_guard_that_fails_seldom_in_a_long_run_is_no_finding),
        cmocka_unit_test(exits_with_no_place_are_not_those_of_one_guard),
        cmocka_unit_test(a_leak_is_found_through_garbage_and_beside_a_larger_holder),
        cmocka_unit_test(a_cache_that_fills_and_stays_full_is_no_leak),
        cmocka_unit_test(garbage_that_comes_and_goes_is_no_leak),
        cmocka_unit_test(objects_that_stay_alive_are_no_churn),
        cmocka_unit_test(a_few_long_waits_do_not_hide_real_contention),
        cmocka_unit_test(interpreting_is_no_fault_where_nothing_compiles),
        cmocka_unit_test(only_the_function_that_is_mostly_interpreted_is_named),
        cmocka_unit_test(repeated_invalidation_is_found_with_its_line),
        cmocka_unit_test(compile_time_that_is_only_a_total_still_counts),
        cmocka_unit_test(a_dominant_native_function_is_placed_at_its_main_caller),
        cmocka_unit_test(dominant_library_code_names_the_function_that_leads_to_it),
        cmocka_unit_test(the_breakdown_splits_tiers_and_counts_subphases_as_the_collector),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
