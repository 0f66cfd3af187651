#include "merge/merge.h"
#include "testing.h"

/* Merges `copies` of what has been written into `merged`. */
static void merge_copies(const profile_builder *file, int copies, profile_builder *merged) {
    FILE *out = open_memstream((char **)&merged->bytes, &merged->size);
    for (int i = 0; i < copies; i++) {
        g_auto(stream_index) index = {0};
        assert_true(streams_open(&index, file->bytes, file->size, "p", 0, NULL));
        assert_true(merge_append(out, &index, "p", NULL));
    }
    fclose(out);
}

TEST(compacting_shrinks_a_profile_and_changes_no_result) {
    build_full_profile(file);
    g_auto(profile_builder) merged = {0}, again = {0};
    merge_copies(file, 1, &merged);
    merge_copies(&merged, 1, &again);
    assert_true(merged.size < file->size * 2 / 3);
    g_autoptr(model) before = load(file), after = load(&again);
    g_autofree char *expected = describe_profile(before), *actual = describe_profile(after);
    assert_string_equal(actual, expected);
    assert_int_equal(after->warning_count, 0);
}

TEST(compacting_keeps_the_lines_states_and_moments_of_samples) {
    build_sampled_profile(file);
    g_auto(profile_builder) merged = {0};
    merge_copies(file, 1, &merged);
    assert_true(merged.size < file->size);
    const model_filter filters[] = {{0}, {.hide_library = TRUE}, {.states = 1}};
    for (size_t i = 0; i < G_N_ELEMENTS(filters); i++) {
        g_autoptr(model) before = load_filtered(file, filters[i]);
        g_autoptr(model) after = load_filtered(&merged, filters[i]);
        g_autofree char *expected = describe_profile(before), *actual = describe_profile(after);
        assert_string_equal(actual, expected);
    }
    g_autoptr(model) first = load_filtered(&merged, (model_filter){.to_ns = 1000 * MS});
    assert_int_equal(first->metrics[METRIC_WALL].sum, 2000 * MS);
    assert_rows(first, "SELECT count, estimated FROM allocations", "10,1");
    assert_rows(first, "SELECT count(*) FROM activities", "2");
}

TEST(merging_a_profile_with_itself_doubles_every_count) {
    static const char *const sums[] = {
        "count(*) FROM processes",      "count(parent) FROM processes",
        "count(*) FROM threads",        "sum(calls) FROM functions",
        "sum(raw_self_ns) FROM nodes",  "sum(calls) FROM edges",
        "sum(samples) FROM lines",      "sum(entries) FROM tiers",
        "sum(bytes) FROM allocations",  "count(*) FROM gcs",
        "sum(count) FROM frees",        "sum(bytes) FROM live",
        "sum(waits) FROM locks",        "sum(count) FROM deopts",
        "sum(value) FROM counters",     "sum(count) FROM histograms",
        "sum(observations) FROM sites", "sum(count) FROM site_targets",
        "sum(count) FROM site_types",   "sum(count) FROM losses"};
    build_full_profile(file);
    g_auto(profile_builder) merged = {0};
    merge_copies(file, 2, &merged);
    g_autoptr(model) once = load(file), twice = load(&merged);
    for (size_t i = 0; i < G_N_ELEMENTS(sums); i++) {
        g_autofree char *sql = g_strconcat("SELECT ", sums[i], NULL);
        assert_true(number_from(once, sql) > 0);
        assert_int_equal(number_from(twice, sql), 2 * number_from(once, sql));
    }
    assert_int_equal(twice->run_count, 2);
}

TEST(figures_that_need_several_chunks_survive_compacting) {
    enum { NODES = 60000 };
    g_autofree node_spec *nodes = g_new(node_spec, NODES);
    for (uint64_t i = 0; i < NODES; i++)
        nodes[i] = (node_spec){i, FN_A, i, i};
    PROCESS(file, .features = VMS_RECORD_CALLS | VMS_RECORD_ALLOC);
    add_tree(file, 1, nodes, NODES);
    for (int interval = 0; interval < 2; interval++) {
        HEADED(file, VMS__CHUNK_DETAILS, 1);
        for (uint64_t i = 0; i < NODES; i++)
            VMS__ROW(file, VMS__DETAIL_ALLOC, vms__zigzag(1), i, i);
    }
    end_process(file);
    g_auto(profile_builder) merged = {0};
    merge_copies(file, 1, &merged);
    assert_true(merged.size < file->size);
    g_autoptr(model) profile = load(&merged);
    for (uint64_t i = 0; i < NODES; i++) {
        assert_int_equal(profile->metrics[METRIC_CALLS].node_self[i + 1], i);
        assert_int_equal(profile->metrics[METRIC_ALLOCS].node_self[i + 1], 2 * i);
    }
}

TEST(damage_to_an_input_stays_on_record) {
    build_full_profile(file);
    file->end = file->size -= 5;
    g_auto(profile_builder) merged = {0};
    merge_copies(file, 1, &merged);
    g_autoptr(model) profile = load(&merged);
    assert_rows(profile, "SELECT count FROM losses WHERE what LIKE 'damaged%'", "28");
    assert_rows(profile, "SELECT ended_cleanly FROM processes", "1; 0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compacting_shrinks_a_profile_and_changes_no_result),
        cmocka_unit_test(compacting_keeps_the_lines_states_and_moments_of_samples),
        cmocka_unit_test(merging_a_profile_with_itself_doubles_every_count),
        cmocka_unit_test(figures_that_need_several_chunks_survive_compacting),
        cmocka_unit_test(damage_to_an_input_stays_on_record),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
