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

static void check_frames(const model *profile, const model_metric *metric) {
    g_autofree uint64_t *sums = g_new0(uint64_t, profile->node_count + 1);
    for (uint32_t f = 0; f < profile->frame_count; f++) {
        const model_frame *frame = &profile->frames[f];
        ALWAYS(f < profile->node_count ? frame->node == f && !frame->line
                                       : frame->node < profile->node_count);
        uint32_t above = profile->nodes[frame->node].parent;
        ALWAYS(above == MODEL_NONE
                   ? frame->parent == MODEL_NONE
                   : frame->parent < f && profile->frames[frame->parent].node == above);
        sums[frame->node] += metric->frame_self[f];
    }
    for (uint32_t n = 0; n < profile->node_count; n++)
        ALWAYS(sums[n] == metric->node_self[n]);
}

static void check_lines_add_up(const model *profile, model_metric_id id) {
    g_autofree model_line_time *sums = g_new0(model_line_time, profile->function_count);
    for (uint32_t i = 0; i < profile->line_count; i++) {
        const model_line *line = &profile->lines[i];
        const model_line_time *time = id == METRIC_WALL ? &line->wall : &line->cpu;
        /* A damaged file can make a sum look unknown. */
        if (time->self_ns > INT64_MAX || time->native_ns > INT64_MAX || time->total_ns > INT64_MAX)
            return;
        sums[line->function].self_ns += time->self_ns - time->native_ns;
        sums[line->function].total_ns += time->total_ns;
    }
    for (uint32_t i = 0; i < profile->function_count; i++)
        if (profile->functions[i].kind == VMS_KIND_SCRIPT) {
            ALWAYS(sums[i].self_ns == profile->metrics[id].function_self[i]);
            ALWAYS(sums[i].total_ns == profile->metrics[id].function_total[i]);
        }
}

static void check_splits(const model *profile) {
    /* A damaged header can say that nothing was recorded. There are no totals then. */
    if (!profile->metrics[METRIC_WALL].available)
        return;
    bool all_have_lines = true, all_have_states = true;
    for (uint32_t i = 0; i < profile->process_count; i++) {
        all_have_lines &= profile->processes[i].has_lines;
        all_have_states &= profile->processes[i].has_states;
    }
    if (all_have_lines) {
        check_lines_add_up(profile, METRIC_WALL);
        check_lines_add_up(profile, METRIC_CPU);
    }
    uint64_t wall_ns = 0, cpu_ns = 0;
    for (uint32_t i = 0; i < profile->state_count; i++) {
        wall_ns += profile->states[i].wall_ns;
        cpu_ns += profile->states[i].cpu_ns;
    }
    ALWAYS(!all_have_states || wall_ns == profile->metrics[METRIC_WALL].sum);
    ALWAYS(!all_have_states || cpu_ns == profile->metrics[METRIC_CPU].sum);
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
    EACH(samples, sample_count,
         it->frame < profile->frame_count && it->state < MODEL_STATES && it->start_ns <= it->end_ns)
    EACH(states, state_count,
         IS_PLACED(it) && (it->holder == MODEL_NONE || it->holder < profile->thread_count))
    EACH(activities, activity_count, !i || it[-1].interval <= it->interval)
    EACH(activities, activity_count,
         IS_FUNCTION(it->function) && it->interval < profile->interval_count &&
             it->thread < profile->thread_count)
    EACH(allocations, allocation_count, IS_PLACED(it) && it->type)
    EACH(gcs, gc_count, it->thread < profile->thread_count)
    EACH(live, live_count,
         it->census < profile->census_count && (it->node == MODEL_NONE || IS_PLACED(it)))
    EACH(holders, holder_count,
         it->type && it->chain && it->process < profile->process_count &&
             (it->function == MODEL_NONE || IS_FUNCTION(it->function)))
    EACH(phases, phase_count,
         IS_FUNCTION(it->function) && (it->parent == MODEL_NONE || it->parent < i))
    EACH(awaits, await_count, it->frame < profile->frame_count)
    EACH(spawns, spawn_count,
         it->frame < profile->frame_count && (it->entry == MODEL_NONE || IS_FUNCTION(it->entry)))
    EACH(durations, duration_count, it->node < profile->node_count && IS_FUNCTION(it->region))
    EACH(instances, instance_count, it->node < profile->node_count && IS_FUNCTION(it->region))
    EACH(instance_parts, instance_part_count,
         it->instance < profile->instance_count &&
             (it->frame == MODEL_NONE || it->frame < profile->frame_count))
    EACH(stalls, stall_count,
         it->thread < profile->thread_count && (it->entry == MODEL_NONE || IS_FUNCTION(it->entry)))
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
    for (model_metric_id id = 0; id < METRIC_COUNT; id++) {
        check_sums(profile, &profile->metrics[id]);
        check_frames(profile, &profile->metrics[id]);
    }
    check_splits(profile);

    const model_metric *metrics = profile->metrics;
    /* The cost that was taken out of hidden time stays in (profiler), while its raw time goes. */
    bool hides_corrected_time = (profile->filter.hide_idle || profile->filter.hide_service) &&
                                (metrics[METRIC_WALL].function_self[MODEL_FN_PROFILER] !=
                                     metrics[METRIC_RAW_WALL].function_self[MODEL_FN_PROFILER] ||
                                 metrics[METRIC_CPU].function_self[MODEL_FN_PROFILER] !=
                                     metrics[METRIC_RAW_CPU].function_self[MODEL_FN_PROFILER]);
    bool is_whole = !profile->filtered && !hides_corrected_time;
    for (uint32_t i = 0; is_whole && i < profile->thread_count; i++) {
        uint32_t root = profile->threads[i].root;
        ALWAYS(metrics[METRIC_WALL].node_total[root] == metrics[METRIC_RAW_WALL].node_total[root]);
        ALWAYS(metrics[METRIC_CPU].node_total[root] == metrics[METRIC_RAW_CPU].node_total[root]);
    }
}
