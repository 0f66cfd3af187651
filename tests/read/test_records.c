#include "testing.h"

static void details(profile_builder *file, vms_features features, uint32_t flags) {
    PROCESS(file, .features = VMS_RECORD_CALLS | features, .flags = flags);
    TREE(file, 1, {0, FN_A, 1, 0, VMS_TIER_JIT}, {1, FN_NATIVE, 1});
    HEADED(file, VMS__CHUNK_DETAILS, 1);
}

TEST(an_allocation_in_a_native_function_has_its_callers_line) {
    details(file, VMS_RECORD_ALLOC, 0);
    VMS__ROW(file, VMS__DETAIL_ALLOC, vms__zigzag(2), 3, 90, 21, LABEL_STRING);
    VMS__ROW(file, VMS__DETAIL_ALLOC, 0, 1, 10, 21, LABEL_STRING);
    VMS__ROW(file, VMS__DETAIL_ALLOC, vms__zigzag(-1), 1, 8);
    g_autoptr(model) profile = load(file);
    assert_rows(profile,
                "SELECT node, function, site_line, type, tier, count, bytes, replaced, estimated "
                "FROM allocations",
                "2,a,21,string,NULL,4,100,NULL,0; 1,a,NULL,(unknown),NULL,1,8,NULL,0");
    assert_int_equal(profile->metrics[METRIC_ALLOC_BYTES].node_total[1], 108);
}

TEST(replaced_allocations_are_counted_apart) {
    details(file, VMS_RECORD_ALLOC, VMS_HOST_REPLACED | VMS_HOST_TIERS);
    VMS__ROW(file, VMS__DETAIL_ALLOC, vms__zigzag(1), 3, 90, 21, LABEL_TABLE);
    VMS__ROW(file, VMS__DETAIL_ALLOC, 0, 50, 1500, 21, LABEL_TABLE, 1);
    VMS__ROW(file, VMS__DETAIL_ALLOC, 0, 1, 30, 22, LABEL_TABLE);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, "SELECT tier, count, bytes, replaced FROM allocations",
                "jit,3,90,50; jit,1,30,0");
    assert_int_equal(profile->metrics[METRIC_ALLOCS].sum, 4);
}

TEST(sampled_allocations_are_marked_and_cost_nothing) {
    PROCESS(file, .features = VMS_RECORD_CALLS | VMS_RECORD_ALLOC, .alloc_rate = 4096);
    add_interval(file, 0, 0, 0, 100);
    TREE(file, 1, {0, FN_A, 1, 50 * MS});
    HEADED(file, VMS__CHUNK_DETAILS, 1);
    VMS__ROW(file, VMS__DETAIL_ALLOC, vms__zigzag(1), 100000, 900000, 21, LABEL_TABLE);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, "SELECT estimated FROM allocations", "1");
    assert_true(profile->metrics[METRIC_ALLOCS].estimated);
    assert_int_equal(profile->metrics[METRIC_WALL].sum, 50 * MS);
}

TEST(jit_events_go_to_deopts_or_compilations_and_unknown_kinds_are_skipped) {
    details(file, VMS_RECORD_JIT, VMS_HOST_TIERS);
    VMS__ROW(file, VMS__DETAIL_JIT + VMS_JIT_DEOPT_ONE, vms__zigzag(1), 7, 0, 21, LABEL_REASON);
    VMS__ROW(file, VMS__DETAIL_JIT + VMS_JIT_ABORT, 0, 2, 0, 31, 0, 0, FN_B, FN_C, 44);
    VMS__ROW(file, VMS__DETAIL_JIT + VMS_JIT_COMPILED, 0, 1, 500, 22);
    VMS__ROW(file, VMS__DETAIL_JIT + 40, 0, 1);
    VMS__ROW(file, 15, 0, 1);
    g_autoptr(model) profile = load(file);
    assert_rows(profile,
                "SELECT function, site_line, kind, reason, count, time_ns, tier, cause_function, "
                "cause_line FROM deopts",
                "a,21,one,reason,7,NULL,interp,NULL,NULL; b,31,abort,NULL,2,NULL,NULL,c,44");
    assert_rows(profile, "SELECT kind, count, time_ns FROM compilations", "compiled,1,500");
    assert_int_equal(profile->metrics[METRIC_DEOPTS].sum, 7);
}

TEST(a_collection_keeps_zero_apart_from_unknown) {
    PROCESS(file, .features = VMS_RECORD_GC, .flags = VMS_HOST_NO_AGES);
    HEADED(file, VMS__CHUNK_COLLECTIONS, 1, 1, VMS_GC_FULL | VMS_GC_HELPER, 0, 5, 8, 0, 0, 1);
    HEADED(file, VMS__CHUNK_FREES, 0, LABEL_TABLE, VMS__AGE_OLD, 1, 10);
    VMS__ROW(file, 0, LABEL_TABLE, VMS__AGE_YOUNG, 2, 20);
    g_autoptr(model) profile = load(file);
    assert_rows(profile,
                "SELECT seq, start_ns, duration_ns, is_full, triggered, cleared_bytes, "
                "retained_bytes FROM gcs",
                "1,5,7,1,0,0,NULL");
    assert_rows(profile, "SELECT gc, type, age, count, bytes FROM frees", "NULL,table,NULL,3,30");
}

TEST(the_last_peak_feeds_the_live_metrics_unless_another_census_is_chosen) {
    details(file, VMS_RECORD_LIVE, 0);
    const uint64_t reasons[] = {VMS__CENSUS_PEAK, VMS__CENSUS_PEAK, VMS__CENSUS_EXIT};
    for (uint64_t i = 0; i < 3; i++)
        for (int part = 0; part < 2; part++) {
            HEADED(file, VMS__CHUNK_CENSUS, i, reasons[i], 10 * i);
            VMS__ROW(file, 1, 1, 21, LABEL_TABLE, 0, 1, 100 + i);
        }
    VMS__ROW(file, 0, 0, 0, LABEL_STRING, VMS__LIVE_INHERITED, 1, 7);
    g_autoptr(model) peak = load(file);
    assert_rows(peak, "SELECT reason, count, bytes FROM censuses", "peak,2,202; exit,3,211");
    assert_rows(peak, "SELECT census, node, function, mutable, inherited FROM live",
                "0,1,a,NULL,0; 1,1,a,NULL,0; 1,NULL,NULL,NULL,1");
    assert_int_equal(peak->metrics[METRIC_LIVE_BYTES].sum, 202);
    g_autoptr(model) at_exit = load_filtered(file, (model_filter){.census = "exit"});
    assert_int_equal(at_exit->metrics[METRIC_LIVE_BYTES].sum, 204);
}

TEST(counters_histograms_and_losses_add_up) {
    build_full_profile(file);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, "SELECT * FROM counters", "cache,hits,Lookups that hit,count,44");
    assert_rows(profile, "SELECT bucket, count, low, high FROM histograms",
                "0,6,0,0; 1,6,1,1; 2,6,2,3; 3,6,4,NULL");
    assert_rows(profile, "SELECT * FROM losses", "events,8");
    assert_rows(profile, "SELECT function, lock, waits, wait_ns FROM locks",
                "library,reason,8,12000000");
    assert_rows(profile, "SELECT topic, text FROM notes", "alloc,Sizes are rounded.");
    assert_rows(profile, "SELECT count(*) FROM meta WHERE key = 'library'", "1");
    assert_rows(profile, "SELECT target, count FROM site_targets", "c,16");
}

/* Observations 1 to 5 are tables of different shapes, and 6 looks just like 1. */
static void begin_sites(profile_builder *file) {
    PROCESS(file, .features = VMS_RECORD_TYPES);
    begin_chunk(file, VMS__CHUNK_OBSERVATIONS);
    for (uint64_t id = 1; id <= 6; id++)
        VMS__ROW(file, id, LABEL_TABLE, id % 5);
    begin_chunk(file, VMS__CHUNK_SITES);
}

#define SITE(slot, flags, line, other, ...)                                                        \
    VMS__ROW(file, slot, flags, FN_A, line, LABEL_REASON, other, __VA_ARGS__)

TEST(sites_have_six_states) {
    begin_sites(file);
    SITE(1, 0, 1, 0, 0);
    SITE(2, 0, 2, 0, 1, 9);
    SITE(3, 0, 3, 0, 1, 74, 6, 26);
    SITE(4, 0, 4, 0, 1, 25, 2, 75);
    SITE(5, 0, 5, 1, 1, 1, 2, 1, 3, 1, 4, 1);
    SITE(6, 0, 6, 1, 1, 1, 2, 1, 3, 1, 4, 12);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, "SELECT state FROM sites ORDER BY site_line",
                "empty; monomorphic; polymorphic; skewed-polymorphic; megamorphic; "
                "skewed-megamorphic");
}

TEST(a_slot_keeps_its_last_state_less_its_baseline_until_it_is_final) {
    begin_sites(file);
    SITE(1, VMS__SITE_BASELINE, 1, 0, 1, 10, 2, 5);
    SITE(1, 0, 1, 0, 1, 11, 2, 5);
    SITE(1, VMS__SITE_FINAL, 1, 0, 1, 14, 2, 5);
    SITE(1, VMS__SITE_STOPPED, 2, 0, 1, 20);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, "SELECT site_line, state, observations, stopped FROM sites",
                "1,monomorphic,4,0; 2,monomorphic,20,1");
}

TEST(one_site_in_two_processes_can_be_megamorphic) {
    begin_sites(file);
    SITE(1, 0, 1, 0, 1, 10, 2, 9, 3, 8);
    begin_sites(file);
    SITE(7, 0, 1, 0, 3, 8, 4, 2, 5, 1);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, "SELECT state, observations, other FROM sites", "megamorphic,38,1");
    assert_rows(profile, "SELECT shape, count FROM site_types", "3,16; 1,10; 2,9; 4,2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_allocation_in_a_native_function_has_its_callers_line),
        cmocka_unit_test(replaced_allocations_are_counted_apart),
        cmocka_unit_test(sampled_allocations_are_marked_and_cost_nothing),
        cmocka_unit_test(jit_events_go_to_deopts_or_compilations_and_unknown_kinds_are_skipped),
        cmocka_unit_test(a_collection_keeps_zero_apart_from_unknown),
        cmocka_unit_test(the_last_peak_feeds_the_live_metrics_unless_another_census_is_chosen),
        cmocka_unit_test(counters_histograms_and_losses_add_up),
        cmocka_unit_test(sites_have_six_states),
        cmocka_unit_test(a_slot_keeps_its_last_state_less_its_baseline_until_it_is_final),
        cmocka_unit_test(one_site_in_two_processes_can_be_megamorphic),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
