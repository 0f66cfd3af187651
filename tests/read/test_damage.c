#include "stream/scan.h"
#include "testing.h"

static model *load_bytes(const void *bytes, size_t size) {
    model *profile = model_load_bytes(bytes, size, "p", NULL, NULL);
    assert_non_null(profile);
    check_invariants(profile);
    return profile;
}

static void assert_refused(const void *bytes, size_t size, uint64_t cap, const char *message) {
    g_autoptr(GError) error = NULL;
    assert_null(model_load_bytes(bytes, size, "p", &(model_options){.memory_cap = cap}, &error));
    assert_string_equal(error->message, message);
}

static vms__chunk first_chunk(const profile_builder *file, vms__chunk_type type) {
    vms__scanner scanner = vms__scan_begin(file->bytes, file->size);
    vms__chunk chunk;
    while (vms__scan_next(&scanner, &chunk) && chunk.header.type != type)
        continue;
    return chunk;
}

static void damage(const profile_builder *file, vms__chunk_type type) {
    file->bytes[first_chunk(file, type).payload.at - file->bytes] ^= 1;
}

TEST(a_file_cut_at_any_byte_gives_its_whole_chunks_and_a_warning) {
    build_full_profile(file);
    size_t first_end = (size_t)(first_chunk(file, VMS__CHUNK_END).payload.end - file->bytes);
    vms__scanner scanner = vms__scan_begin(file->bytes, file->size);
    uint64_t whole_ns = 0;
    size_t size = 1;
    for (vms__chunk chunk; vms__scan_next(&scanner, &chunk);)
        for (; size < file->size && file->bytes + size <= chunk.payload.end; size++) {
            /* A copy of the exact size lets a sanitizer see any read past the cut. */
            g_autofree void *cut = g_memdup2(file->bytes, size);
            g_autoptr(model) profile = load_bytes(cut, size);
            uint64_t raw_ns = profile->metrics[METRIC_RAW_WALL].sum;
            if (file->bytes + size == chunk.payload.end)
                whole_ns = raw_ns;
            assert_int_equal(raw_ns, whole_ns);
            /* A cut between two processes leaves a whole profile. */
            assert_true((profile->warning_count > 0) == (size != first_end));
        }
    g_autoptr(model) whole = load(file);
    assert_int_equal(whole_ns, whole->metrics[METRIC_RAW_WALL].sum);
    assert_int_equal(whole->warning_count, 0);
}

TEST(any_flipped_byte_is_reported) {
    build_full_profile(file);
    for (size_t at = 0; at < file->size; at++) {
        file->bytes[at] ^= 0x10;
        g_autoptr(model) profile = load_bytes(file->bytes, file->size);
        assert_true(profile->warning_count > 0);
        file->bytes[at] ^= 0x10;
    }
}

TEST(figures_of_lost_nodes_go_to_lost) {
    PROCESS(file, .features = VMS_RECORD_CALLS);
    TREE(file, 1, {0, FN_MAIN, 1, 10}, {1, FN_A, 2, 20});
    HEADED(file, VMS__CHUNK_NODES, 1, 3);
    VMS__ROW(file, 1, FN_B);
    HEADED(file, VMS__CHUNK_METRICS, 1);
    VMS__ROW(file, 3, 4, 40);
    end_process(file);
    damage(file, VMS__CHUNK_NODES);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, "SELECT function, calls, self_ns, total_ns FROM functions WHERE id",
                "(lost),3,30,70; b,4,40,40");
    assert_rows(profile, "SELECT what FROM losses",
                "damaged bytes of the file; chunks missing from the file");
}

TEST(a_stream_that_lost_its_header_keeps_its_figures) {
    build_full_profile(file);
    damage(file, VMS__CHUNK_STREAM);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, "SELECT pid, recorded FROM processes WHERE runtime = '(lost)'",
                "NULL,calls,samples,alloc,live,jit,locks");
    assert_rows(profile, "SELECT calls FROM functions WHERE function = 'a'", "1001000");
}

TEST(parents_that_point_at_themselves_or_ahead_are_lost) {
    PROCESS(file, .features = VMS_RECORD_CALLS);
    TREE(file, 1, {1, FN_A, 1}, {3, FN_B, 1}, {2, 999, 1});
    HEADED(file, VMS__CHUNK_NODES, 1, UINT64_MAX - 1);
    for (int i = 0; i < 4; i++)
        VMS__ROW(file, 1, FN_C);
    g_autoptr(model) profile = load(file);
    assert_rows(profile,
                "SELECT depth, function FROM nodes n JOIN functions f ON f.id = function_id "
                "ORDER BY n.id",
                "0,(thread); 1,(lost); 2,a; 2,b; 3,(lost)");
}

TEST(repeated_and_reordered_chunks_count_once) {
    build_full_profile(file);
    g_autoptr(GByteArray) twice = g_byte_array_new();
    const uint8_t *middle = first_chunk(file, VMS__CHUNK_DETAILS).payload.end;
    g_byte_array_append(twice, middle, (guint)(file->bytes + file->size - middle));
    g_byte_array_append(twice, file->bytes, (guint)file->size);
    g_autoptr(model) once = load(file), again = load_bytes(twice->data, twice->len);
    g_autofree char *expected = describe_profile(once), *actual = describe_profile(again);
    assert_string_equal(actual, expected);
}

TEST(unknown_chunks_and_extra_fields_are_skipped) {
    PROCESS(file, .features = VMS_RECORD_CALLS);
    HEADED(file, 900, 1, 2, 3);
    HEADED(file, VMS__CHUNK_NODES, 1, 1, 99);
    VMS__ROW(file, 1, FN_A, 0, 0, 99, 99);
    HEADED(file, VMS__CHUNK_METRICS, 1);
    VMS__ROW(file, 1, 5, 0, 0, 0, 0, 0, 99);
    end_process(file);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, "SELECT function, calls FROM functions WHERE id", "a,5");
    assert_int_equal(profile->warning_count, 0);
}

TEST(a_program_replaced_by_exec_gives_no_warning) {
    PROCESS(file, .features = VMS_RECORD_CALLS, .pid = 9);
    PROCESS(file, .features = VMS_RECORD_CALLS, .pid = 9, .start_ns = 5);
    end_process(file);
    g_autoptr(model) profile = load(file);
    assert_int_equal(profile->warning_count, 0);
    assert_rows(profile, "SELECT ending FROM processes", "exec; clean");
    g_autoptr(model) first = load_filtered(file, (model_filter){.process = "0"});
    assert_int_equal(first->warning_count, 0);
}

TEST(a_program_that_outlives_the_start_of_another_with_its_pid_did_not_exec) {
    PROCESS(file, .features = VMS_RECORD_CALLS, .pid = 9);
    add_interval(file, 0, 0, 0, 0);
    PROCESS(file, .features = VMS_RECORD_CALLS, .pid = 9, .start_ns = 5);
    end_process(file);
    g_autoptr(model) profile = load(file);
    assert_int_equal(profile->warning_count, 1);
    assert_rows(profile, "SELECT ending FROM processes", "NULL; clean");
}

TEST(empty_foreign_and_newer_files_are_refused) {
    assert_refused("", 0, 0, "p is empty");
    assert_refused("\x89PNG", 4, 0, "p is not a vmscope profile");
    build_full_profile(file);
    vms__chunk_header header = first_chunk(file, VMS__CHUNK_RUN).header;
    header.version = 3;
    vms__chunk_header_put(file->bytes, &header);
    assert_refused(file->bytes, file->size, 0,
                   "p has format version 3, and this vmscope reads up to version 2");
}

TEST(any_memory_cap_gives_the_whole_profile_or_a_refusal) {
    build_full_profile(file);
    g_autoptr(model) whole = load(file);
    int refusals = 0;
    for (uint64_t cap = 1;; cap += 64, refusals++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(model) profile = model_load_bytes(file->bytes, file->size, "test.vms",
                                                    &(model_options){.memory_cap = cap}, &error);
        if (profile) {
            g_autofree char *expected = describe_profile(whole), *got = describe_profile(profile);
            assert_string_equal(got, expected);
            break;
        }
        assert_int_equal(error->code, MODEL_ERROR_LIMIT);
    }
    assert_true(refusals > 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_cut_at_any_byte_gives_its_whole_chunks_and_a_warning),
        cmocka_unit_test(any_flipped_byte_is_reported),
        cmocka_unit_test(figures_of_lost_nodes_go_to_lost),
        cmocka_unit_test(a_stream_that_lost_its_header_keeps_its_figures),
        cmocka_unit_test(parents_that_point_at_themselves_or_ahead_are_lost),
        cmocka_unit_test(repeated_and_reordered_chunks_count_once),
        cmocka_unit_test(unknown_chunks_and_extra_fields_are_skipped),
        cmocka_unit_test(a_program_replaced_by_exec_gives_no_warning),
        cmocka_unit_test(a_program_that_outlives_the_start_of_another_with_its_pid_did_not_exec),
        cmocka_unit_test(empty_foreign_and_newer_files_are_refused),
        cmocka_unit_test(any_memory_cap_gives_the_whole_profile_or_a_refusal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
