#include "testing.h"

static void two_threads(profile_builder *file) {
    PROCESS(file, .features = VMS_RECORD_CALLS | VMS_RECORD_ALLOC);
    ROW_WITH(file, TEXTS("worker-1"), 2, 1, 0, 0, 0);
    TREE(file, 1, {0, FN_MAIN, 1, 1}, {1, FN_A, 1, 2}, {2, FN_LIBRARY, 3, 4}, {3, FN_B, 5, 8},
         {2, FN_B, 1, 16}, {1, FN_REGION, 1, 0}, {6, FN_A, 1, 32}, {7, FN_NATIVE, 2, 64});
    HEADED(file, VMS__CHUNK_DETAILS, 1);
    VMS__ROW(file, VMS__DETAIL_ALLOC, vms__zigzag(3), 1, 100, 7, LABEL_TABLE);
    VMS__ROW(file, VMS__DETAIL_ALLOC, vms__zigzag(5), 1, 200, 22, LABEL_TABLE);
    TREE(file, 2, {0, FN_C, 1, 128});
    end_process(file);
}

#define PATHS                                                                                      \
    "SELECT depth, function, n.calls, n.self_ns FROM nodes n "                                     \
    "JOIN functions f ON f.id = function_id WHERE depth ORDER BY n.id"

TEST(focus_makes_its_functions_the_outermost_frames) {
    two_threads(file);
    g_autoptr(model) profile = load_filtered(file, (model_filter){.focus = "main.lua:20"});
    assert_rows(profile, PATHS, "1,a,2,34; 2,library,3,4; 3,b,5,8; 2,b,1,16; 2,native,2,64");
    assert_int_equal(profile->metrics[METRIC_WALL].sum, 126);
}

TEST(focus_and_region_together_keep_what_is_inside_both) {
    two_threads(file);
    g_autoptr(model) profile = load_filtered(file, (model_filter){.focus = "a", .region = "reg*"});
    assert_rows(profile, PATHS, "1,a,1,32; 2,native,2,64");
    assert_rows(profile, "SELECT bytes FROM allocations", "200");
}

TEST(hidden_library_frames_give_their_time_and_memory_to_their_callers) {
    two_threads(file);
    g_autoptr(model) profile = load_filtered(file, (model_filter){.hide_library = TRUE});
    assert_rows(profile, PATHS, "1,main,1,1; 2,a,1,6; 3,b,6,24; 2,region,1,0; 3,a,1,96; 1,c,1,128");
    assert_rows(profile, "SELECT node, function, site_line, bytes FROM allocations",
                "2,a,NULL,100; 5,a,22,200");
}

TEST(a_library_function_in_focus_is_not_hidden) {
    two_threads(file);
    g_autoptr(model) profile =
        load_filtered(file, (model_filter){.focus = "util.lua", .hide_library = TRUE});
    assert_rows(profile, PATHS, "1,library,3,4; 2,b,5,8");
}

TEST(a_thread_is_chosen_by_id_or_name) {
    two_threads(file);
    g_autoptr(model) by_id = load_filtered(file, (model_filter){.thread = "1"});
    g_autoptr(model) by_name = load_filtered(file, (model_filter){.thread = "work*"});
    assert_rows(by_id, PATHS, "1,c,1,128");
    assert_rows(by_name, "SELECT name, parent FROM threads", "worker-1,NULL");
}

TEST(a_process_is_chosen_by_id_or_pid) {
    build_full_profile(file);
    g_autoptr(model) by_id = load_filtered(file, (model_filter){.process = "1"});
    g_autoptr(model) by_pid = load_filtered(file, (model_filter){.process = "501"});
    assert_rows(by_id, "SELECT pid, start_ns FROM processes", "501,1000000");
    assert_rows(by_pid, "SELECT count(*) FROM threads; SELECT count(*) FROM gcs", "2; 0");
}

TEST(a_filter_does_not_change_corrected_times) {
    static const char sql[] = "SELECT self_ns, total_ns FROM functions WHERE function = 'a'";
    build_full_profile(file);
    g_autoptr(model) whole = load(file);
    g_autoptr(model) part = load_filtered(file, (model_filter){.focus = "a"});
    g_autofree char *expected = g_strdup(query(whole, sql));
    assert_rows(part, sql, expected);
}

TEST(a_filter_that_matches_nothing_is_named) {
    two_threads(file);
    const struct {
        model_filter filter;
        const char *message;
    } cases[] = {{{.focus = "x"}, "no function in p matches 'x'"},
                 {{.focus = "c", .thread = "main"}, "no function in p matches 'c'"},
                 {{.region = "a"}, "no region in p matches 'a'"},
                 {{.thread = "2"}, "no thread in p matches '2'"},
                 {{.process = "ruby*"}, "no process in p matches 'ruby*'"},
                 {{.census = "exit"}, "no census in p matches 'exit'"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        model_options options = {.filter = cases[i].filter};
        assert_null(model_load_bytes(file->bytes, file->size, "p", &options, &error));
        assert_string_equal(error->message, cases[i].message);
    }
}

static bool matches_the_method(const char *pattern) {
    return vms__function_matches(pattern, "Ns\\Array#[]", "/app/lib/list.rb", 7);
}

static void patterns_match_names_files_and_places(G_GNUC_UNUSED void **state) {
    const char *hits[] = {"Ns\\Array#[]", "Ns\\Array#*", "/app/lib/list.rb", "lib/list.rb", "lib/*",
                          "list.rb",      "list.rb:7",   "lib/list.rb:7",    "*/list.*"};
    const char *misses[] = {"Array", "list.rb:70", "ist.rb", "ib/list.rb", "app*", "*7", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(hits); i++)
        assert_true(matches_the_method(hits[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(misses); i++)
        assert_false(matches_the_method(misses[i]));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(focus_makes_its_functions_the_outermost_frames),
        cmocka_unit_test(focus_and_region_together_keep_what_is_inside_both),
        cmocka_unit_test(hidden_library_frames_give_their_time_and_memory_to_their_callers),
        cmocka_unit_test(a_library_function_in_focus_is_not_hidden),
        cmocka_unit_test(a_thread_is_chosen_by_id_or_name),
        cmocka_unit_test(a_process_is_chosen_by_id_or_pid),
        cmocka_unit_test(a_filter_does_not_change_corrected_times),
        cmocka_unit_test(a_filter_that_matches_nothing_is_named),
        cmocka_unit_test(patterns_match_names_files_and_places),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
