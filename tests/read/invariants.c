#include "profile_builder.h"

#define ALWAYS(condition) g_assert_true(condition)

static void check_node(const model *profile, uint32_t n) {
    const model_node *node = &profile->nodes[n];
    ALWAYS(node->function < profile->function_count && profile->functions[node->function].in_tree);
    ALWAYS(node->thread < profile->thread_count);
    ALWAYS(node->end > n && node->end <= profile->node_count);
    ALWAYS(node->first_child == (node->end > n + 1 ? n + 1 : MODEL_NONE));
    ALWAYS((node->parent == MODEL_NONE) == (node->function == MODEL_FN_THREAD));
    if (node->parent == MODEL_NONE) {
        ALWAYS(profile->threads[node->thread].root == n && node->depth == 0);
        ALWAYS(node->thread == (n ? profile->nodes[n - 1].thread + 1 : 0));
        return;
    }
    const model_node *parent = &profile->nodes[node->parent];
    ALWAYS(node->parent < n && node->end <= parent->end);
    ALWAYS(node->depth == parent->depth + 1 && node->thread == parent->thread);
    ALWAYS(node->next_sibling == (node->end < parent->end ? node->end : MODEL_NONE));
    ALWAYS(node->function != MODEL_FN_PROFILER || (node->depth == 1 && node->end == n + 1));
}

static void check_siblings_differ(const model *profile) {
    g_autofree uint32_t *last_parent = g_new0(uint32_t, profile->function_count);
    for (uint32_t n = 0; n < profile->node_count; n++)
        for (uint32_t child = profile->nodes[n].first_child; child != MODEL_NONE;
             child = profile->nodes[child].next_sibling) {
            ALWAYS(last_parent[profile->nodes[child].function] != n + 1);
            last_parent[profile->nodes[child].function] = n + 1;
        }
}

static void check_sums(const model *profile, const model_metric *metric) {
    uint64_t by_thread = 0, by_function = 0;
    for (uint32_t i = 0; i < profile->thread_count; i++)
        by_thread += metric->node_total[profile->threads[i].root];
    for (uint32_t i = 0; i < profile->function_count; i++)
        by_function += metric->function_self[i];
    ALWAYS(by_thread == by_function);
    ALWAYS(metric->sum == by_function - metric->function_self[MODEL_FN_PROFILER]);
}

#define EACH(array, count, condition)                                                              \
    for (uint32_t i = 0; i < profile->count; i++) {                                                \
        __auto_type it = &profile->array[i];                                                       \
        ALWAYS(condition);                                                                         \
    }
#define IS_FUNCTION(id) ((id) < profile->function_count)
#define IS_PLACED(record) ((record)->node < profile->node_count && IS_FUNCTION((record)->function))

static void check_references(const model *profile) {
    EACH(processes, process_count, it->parent == MODEL_NONE || it->parent < i)
    EACH(threads, thread_count, it->process < profile->process_count && it->name)
    EACH(threads, thread_count, it->parent == MODEL_NONE || it->parent < profile->thread_count)
    EACH(functions, function_count, it->name && it->kind <= VMS_KIND_REGION)
    EACH(tiers, tier_count, IS_FUNCTION(it->function) && it->tier)
    EACH(lines, line_count, IS_FUNCTION(it->function))
    EACH(activities, activity_count,
         IS_FUNCTION(it->function) && it->interval < profile->interval_count &&
             it->thread < profile->thread_count)
    EACH(allocations, allocation_count, IS_PLACED(it) && it->type)
    EACH(gcs, gc_count, it->thread < profile->thread_count)
    EACH(live, live_count,
         it->census < profile->census_count && (it->node == MODEL_NONE || IS_PLACED(it)))
    EACH(phases, phase_count,
         IS_FUNCTION(it->function) && (it->parent == MODEL_NONE || it->parent < i))
    EACH(locks, lock_count, IS_PLACED(it) && it->lock)
    EACH(jit_events, jit_event_count,
         IS_PLACED(it) && (it->cause_function == MODEL_NONE || IS_FUNCTION(it->cause_function)))
    EACH(sites, site_count, IS_FUNCTION(it->function) && it->seen_count <= VMS_SITE_WIDTH)
}

void check_invariants(const model *profile) {
    for (uint32_t n = 0; n < profile->node_count; n++)
        check_node(profile, n);
    check_siblings_differ(profile);
    check_references(profile);
    for (model_metric_id id = 0; id < METRIC_COUNT; id++)
        check_sums(profile, &profile->metrics[id]);

    const model_metric *metrics = profile->metrics;
    for (uint32_t i = 0; !profile->filtered && i < profile->thread_count; i++) {
        uint32_t root = profile->threads[i].root;
        ALWAYS(metrics[METRIC_WALL].node_total[root] == metrics[METRIC_RAW_WALL].node_total[root]);
        ALWAYS(metrics[METRIC_CPU].node_total[root] == metrics[METRIC_RAW_CPU].node_total[root]);
    }
}
