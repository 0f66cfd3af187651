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

/* Line 21 of a holds these sizes in turn, beside a steady 8 MB in b. */
static void add_censuses(profile_builder *file, const uint64_t megabytes[6]) {
    begin_run(file, VMS_RECORD_ALLOC | VMS_RECORD_LIVE);
    for (uint64_t i = 0; i < 6; i++) {
        HEADED(file, VMS__CHUNK_CENSUS, i + 1, VMS__CENSUS_TIMER, (i + 1) * 100 * MS);
        VMS__ROW(file, 1, 2, 21, LABEL_TABLE, 0, 100, megabytes[i] * MB);
        VMS__ROW(file, 1, 3, 31, LABEL_TABLE, 0, 100, 8 * MB);
    }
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
    assert_findings(file, "function, what like '% mostly from b.'", "dominant-function",
                    "library,1");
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
