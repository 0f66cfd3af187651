#include "testing.h"

#define CALLS .features = VMS_RECORD_CALLS

TEST(totals_count_recursive_activations_once) {
    PROCESS(file, CALLS);
    TREE(file, 1, {0, FN_MAIN, 1, 1}, {1, FN_A, 1, 10}, {2, FN_B, 2, 100}, {3, FN_A, 2, 1000},
         {4, FN_B, 4, 10000}, {1, FN_B, 1, 5});
    g_autoptr(model) profile = load(file);
    assert_rows(profile, "SELECT function, calls, self_ns, total_ns FROM functions",
                "(thread),NULL,0,11116; main,1,1,11116; a,3,1010,11110; b,7,10105,11105");
    assert_rows(profile, "SELECT caller_id, callee_id, calls, total_ns FROM edges",
                "0,2,1,11116; 2,3,1,11110; 3,4,6,11100; 4,3,2,11000; 2,4,1,5");
}

TEST(nodes_are_depth_first_and_empty_ones_are_pruned) {
    PROCESS(file, CALLS);
    TREE(file, 1, {0, FN_MAIN}, {1, FN_A, 1}, {1, FN_B, 2}, {2, FN_C, 3}, {3, FN_NATIVE});
    g_autoptr(model) profile = load(file);
    assert_rows(profile,
                "SELECT n.id, parent, function, depth, first_ns FROM nodes n "
                "JOIN functions f ON f.id = function_id ORDER BY n.id",
                "0,NULL,(thread),0,0; 1,0,main,1,10; 2,1,a,2,20; 3,2,c,3,40; 4,1,b,2,30");
}

TEST(tiers_of_one_function_are_one_node) {
    PROCESS(file, CALLS, .flags = VMS_HOST_TIERS);
    TREE(file, 1, {0, FN_A, 3, 30, VMS_TIER_INTERP}, {0, FN_A, 5, 10, VMS_TIER_JIT},
         {1, FN_B, 1, 1}, {2, FN_B, 1, 1});
    HEADED(file, VMS__CHUNK_DETAILS, 1);
    VMS__ROW(file, VMS__DETAIL_JIT + VMS_JIT_OSR, vms__zigzag(1), 2, 0, 21, 0, VMS_TIER_JIT);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, "SELECT calls, self_ns FROM nodes WHERE depth", "8,40; 2,2");
    assert_rows(profile, "SELECT function, tier, entries, self_ns FROM tiers",
                "a,interp,3,30; a,jit,7,10; b,interp,2,2");
}

TEST(the_last_definition_holds_and_functions_that_end_up_alike_are_one) {
    PROCESS(file, CALLS);
    TREE(file, 1, {0, FN_A, 1}, {0, 50, 2}, {0, 51, 4}, {0, 52, 8}, {0, 53, 16});
    end_process(file);
    begin_chunk(file, VMS__CHUNK_FUNCTIONS);
    VMS__ROW(file, 50);
    VMS__ROW(file, 52);
    VMS__ROW(file, 53);
    ROW_WITH(file, TEXTS("a", "main.lua"), 50, VMS_KIND_SCRIPT, 20);
    ROW_WITH(file, TEXTS("a", "main.lua"), 51, VMS_KIND_SCRIPT, 99);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, "SELECT function, line, path, calls FROM functions WHERE calls",
                "a,20,/project/main.lua,3; a,99,/project/main.lua,4; "
                "(unnamed 52),NULL,NULL,8; (unnamed 53),NULL,NULL,16");
}

TEST(a_node_with_many_children_still_merges_them) {
    PROCESS(file, CALLS);
    begin_chunk(file, VMS__CHUNK_FUNCTIONS);
    node_spec nodes[200];
    for (uint64_t i = 0; i < G_N_ELEMENTS(nodes); i++) {
        VMS__ROW(file, 100 + i % 100);
        nodes[i] = (node_spec){.fn = 100 + i % 100, .calls = 1};
    }
    add_tree(file, 1, nodes, G_N_ELEMENTS(nodes));
    g_autoptr(model) profile = load(file);
    assert_rows(profile, "SELECT count(*), min(calls) FROM nodes WHERE depth", "100,2");
}

TEST(a_stack_of_a_quarter_million_frames_loads_and_filters) {
    enum { DEPTH = 250000 };
    g_autofree node_spec *nodes = g_new(node_spec, DEPTH);
    for (uint64_t i = 0; i < DEPTH; i++)
        nodes[i] = (node_spec){i, FN_A + i % 2, 1, 1};
    PROCESS(file, CALLS);
    add_tree(file, 1, nodes, DEPTH);
    g_autoptr(model) profile = load_filtered(file, (model_filter){.focus = "b"});
    assert_int_equal(profile->nodes[profile->node_count - 1].depth, DEPTH - 1);
    assert_rows(profile, "SELECT function, total_ns FROM functions WHERE calls",
                "b,249999; a,249998");
}

TEST(processes_are_ordered_by_start_and_know_their_parents) {
    PROCESS(file, CALLS, .pid = 8, .parent_pid = 7, .start_ns = 300);
    ROW_WITH(file, TEXTS("worker"), 2, 1, 81, 5, 9 + 1);
    PROCESS(file, CALLS, .pid = 7, .parent_pid = 1, .start_ns = 100);
    end_process(file);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, "SELECT id, pid, parent, start_ns, ended_cleanly, command FROM processes",
                "0,7,NULL,0,1,lua 'my main.lua'; 1,8,0,200,0,lua 'my main.lua'");
    assert_rows(profile, "SELECT id, process, name, parent, start_ns, end_ns FROM threads",
                "0,0,main,NULL,0,NULL; 1,1,main,NULL,200,NULL; 2,1,worker,1,205,209");
}

TEST(what_a_process_did_not_record_is_null) {
    PROCESS(file, CALLS);
    TREE(file, 1, {0, FN_A, 2, 5});
    PROCESS(file, .features = VMS_RECORD_SAMPLES);
    TREE(file, 1, {0, FN_B, 0, 7});
    HEADED(file, VMS__CHUNK_DETAILS, 1);
    VMS__ROW(file, VMS__DETAIL_SAMPLE, vms__zigzag(1), 3, 7, 31, 0, 0, FN_B);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, "SELECT calls, self_ns, samples FROM functions WHERE kind = 'script'",
                "2,5,NULL; NULL,7,3");
    assert_rows(profile, "SELECT calls, samples FROM nodes WHERE depth", "2,NULL; NULL,3");
    assert_rows(profile, "SELECT count(*) FROM tiers", "0");
    assert_false(profile->metrics[METRIC_ALLOCS].available);
}

TEST(only_the_last_unsampled_time_counts) {
    PROCESS(file, .features = VMS_RECORD_SAMPLES);
    HEADED(file, VMS__CHUNK_METRICS, 1, 900, 800);
    HEADED(file, VMS__CHUNK_METRICS, 1, 40, 30);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, "SELECT function, self_ns, self_cpu_ns FROM functions WHERE self_ns",
                "(unsampled),40,30");
}

TEST(with_calls_samples_only_divide_a_functions_time) {
    PROCESS(file, .features = VMS_RECORD_CALLS | VMS_RECORD_SAMPLES, .flags = VMS_HOST_TIERS);
    TREE(file, 1, {0, FN_A, 1, 1000});
    HEADED(file, VMS__CHUNK_DETAILS, 1);
    VMS__ROW(file, VMS__DETAIL_SAMPLE, vms__zigzag(1), 1, 100, 21, 0, VMS_TIER_INTERP, FN_A);
    VMS__ROW(file, VMS__DETAIL_SAMPLE, 0, 3, 300, 22, 0, VMS_TIER_JIT, FN_A);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, "SELECT site_line, self_ns, samples FROM lines", "21,250,1; 22,750,3");
    assert_rows(profile, "SELECT tier, entries, self_ns FROM tiers", "interp,1,250; jit,0,750");
    assert_int_equal(profile->metrics[METRIC_WALL].sum, 1000);
}

TEST(phases_nest_and_hidden_work_leaves_the_running_function) {
    PROCESS(file, CALLS);
    TREE(file, 1, {0, FN_A, 1, 100}, {1, VMS_FN_GC, 2, 10}, {2, FN_MARK, 4, 30}, {0, FN_B, 1, 50});
    HEADED(file, VMS__CHUNK_DETAILS, 1);
    VMS__ROW(file, VMS__DETAIL_PHASE_ESTIMATE, vms__zigzag(4), 20, 20, 0, 0, 0, VMS_FN_GC);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, "SELECT name, parent, count, self_ns, total_ns, estimated FROM phases",
                "(gc),NULL,2,30,60,1; mark,(gc),4,30,30,0");
    assert_rows(profile, "SELECT self_ns, total_ns FROM functions WHERE function = 'b'", "30,50");
}

TEST(an_activity_names_the_busiest_function_of_its_interval) {
    PROCESS(file, CALLS);
    add_interval(file, 0, 0, 0, 0);
    TREE(file, 1, {0, FN_A, 1, 30}, {1, FN_B, 1, 40}, {2, FN_A, 1, 20});
    add_interval(file, 1, 0, 0, 0);
    HEADED(file, VMS__CHUNK_METRICS, 1);
    VMS__ROW(file, 1, 0, 1);
    VMS__ROW(file, 1, 0, 2);
    g_autoptr(model) profile = load(file);
    assert_rows(profile, "SELECT start_ns, wall_ns, function FROM activities",
                "0,90,a; 1000000000,3,b");
    assert_rows(profile, "SELECT rss_bytes, heap_bytes FROM timeline", "4096,NULL; 4096,NULL");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(totals_count_recursive_activations_once),
        cmocka_unit_test(nodes_are_depth_first_and_empty_ones_are_pruned),
        cmocka_unit_test(tiers_of_one_function_are_one_node),
        cmocka_unit_test(the_last_definition_holds_and_functions_that_end_up_alike_are_one),
        cmocka_unit_test(a_node_with_many_children_still_merges_them),
        cmocka_unit_test(a_stack_of_a_quarter_million_frames_loads_and_filters),
        cmocka_unit_test(processes_are_ordered_by_start_and_know_their_parents),
        cmocka_unit_test(what_a_process_did_not_record_is_null),
        cmocka_unit_test(only_the_last_unsampled_time_counts),
        cmocka_unit_test(with_calls_samples_only_divide_a_functions_time),
        cmocka_unit_test(phases_nest_and_hidden_work_leaves_the_running_function),
        cmocka_unit_test(an_activity_names_the_busiest_function_of_its_interval),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
