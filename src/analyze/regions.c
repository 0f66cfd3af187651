#include "analyze/regions.h"

#include <math.h>

#include "analyze/capped.h"
#include "read/rows.h"

enum { RUNS, TIME };
enum { SLOWEST, ALL };

static region_summary *summary_at(const GArray *summaries, uint32_t index) {
    return &g_array_index(summaries, region_summary, index);
}

/* For each function, its summary or MODEL_NONE. */
static uint32_t *index_summaries(const model *profile, const GArray *summaries) {
    uint32_t *indices = g_new(uint32_t, profile->function_count);
    for (uint32_t i = 0; i < profile->function_count; i++)
        indices[i] = MODEL_NONE;
    for (guint i = 0; i < summaries->len; i++)
        indices[summary_at(summaries, i)->function] = i;
    return indices;
}

static uint64_t total_of(const model *profile, model_metric_id metric, uint32_t function) {
    return model_measures(profile->functions[function].measured, metric)
               ? profile->metrics[metric].function_total[function]
               : MODEL_UNKNOWN;
}

static GArray *list_regions(const model *profile) {
    GArray *summaries = g_array_new(FALSE, FALSE, sizeof(region_summary));
    for (uint32_t i = 0; i < profile->function_count; i++) {
        if (profile->functions[i].kind != VMS_KIND_REGION)
            continue;
        region_summary summary = {.function = i,
                                  .p50_ns = MODEL_UNKNOWN,
                                  .p99_ns = MODEL_UNKNOWN,
                                  .max_ns = MODEL_UNKNOWN,
                                  .cpu_ns = total_of(profile, METRIC_CPU, i),
                                  .await_ns = total_of(profile, METRIC_AWAIT, i)};
        g_array_append_val(summaries, summary);
    }
    return summaries;
}

static int shorter_first(const void *left, const void *right, G_GNUC_UNUSED void *context) {
    return order_of((*(subtotal *const *)left)->key.line, (*(subtotal *const *)right)->key.line);
}

/* By nearest rank: the shortest run that `percent` of all runs do not exceed. */
static void note_percentile(uint64_t *percentile, double percent, const region_summary *summary,
                            uint64_t passed, uint64_t mean_ns) {
    if (*percentile == MODEL_UNKNOWN && 100 * (double)passed >= percent * (double)summary->count)
        *percentile = mean_ns;
}

static void add_durations(const model *profile, GArray *summaries, const uint32_t *indices) {
    g_auto(subtotals) buckets = subtotals_new();
    for (uint32_t i = 0; i < profile->duration_count; i++) {
        const model_duration *runs = &profile->durations[i];
        if (indices[runs->region] == MODEL_NONE || !runs->count)
            continue;
        subtotal *bucket = subtotals_at(
            &buckets, (subtotal_key){.kind = indices[runs->region], .line = runs->bucket});
        bucket->sums[RUNS] += (double)runs->count;
        bucket->sums[TIME] += (double)runs->time_ns;
        region_summary *summary = summary_at(summaries, indices[runs->region]);
        summary->count += runs->count;
        summary->total_ns += runs->time_ns;
        summary->estimated |= model_process_of(profile, runs->node)->splits_an_update;
    }
    subtotals_order(&buckets, shorter_first, NULL);
    g_autofree uint64_t *passed = g_new0(uint64_t, summaries->len + 1);
    EACH_SUBTOTAL(bucket, &buckets) {
        region_summary *summary = summary_at(summaries, bucket->key.kind);
        uint64_t runs = passed[bucket->key.kind] += capped_integer(bucket->sums[RUNS]);
        summary->max_ns = capped_integer(bucket->sums[TIME] / bucket->sums[RUNS]);
        note_percentile(&summary->p50_ns, 50, summary, runs, summary->max_ns);
        note_percentile(&summary->p99_ns, 99, summary, runs, summary->max_ns);
    }
}

static void add_instance(const model *profile, region_summary *summary, uint32_t instance) {
    uint64_t duration_ns = profile->instances[instance].duration_ns;
    uint32_t rank = summary->slowest_count;
    for (; rank && profile->instances[summary->slowest[rank - 1]].duration_ns < duration_ns; rank--)
        if (rank < REGION_SLOWEST)
            summary->slowest[rank] = summary->slowest[rank - 1];
    if (rank < REGION_SLOWEST)
        summary->slowest[rank] = instance;
    summary->slowest_count = MIN(summary->slowest_count + 1, REGION_SLOWEST);
    if (summary->count)
        summary->max_ns = MAX(summary->max_ns, duration_ns);
}

static uint64_t weight_of(const region_summary *summary) {
    uint64_t ns = summary->total_ns == MODEL_UNKNOWN ? summary->cpu_ns : summary->total_ns;
    return ns == MODEL_UNKNOWN ? 0 : ns;
}

static int longer_first(const void *left, const void *right) {
    return order_of(weight_of(right), weight_of(left));
}

GArray *regions_of(const model *profile) {
    GArray *summaries = list_regions(profile);
    g_autofree uint32_t *indices = index_summaries(profile, summaries);
    add_durations(profile, summaries, indices);
    for (uint32_t i = 0; i < profile->instance_count; i++)
        if (indices[profile->instances[i].region] != MODEL_NONE)
            add_instance(profile, summary_at(summaries, indices[profile->instances[i].region]), i);
    for (guint i = 0; i < summaries->len; i++) {
        region_summary *summary = summary_at(summaries, i);
        if (profile->duration_count)
            continue;
        bool is_counted =
            model_measures(profile->functions[summary->function].measured, METRIC_CALLS);
        summary->count = is_counted
                             ? profile->metrics[METRIC_CALLS].function_self[summary->function]
                             : MODEL_UNKNOWN;
        summary->total_ns = total_of(profile, METRIC_WALL, summary->function);
    }
    g_array_sort(summaries, longer_first);
    return summaries;
}

typedef struct cost_sums {
    const model *profile;
    const uint32_t *indices;
    uint32_t *enclosing; /* For each node, the summary of the innermost region at or above it. */
    subtotals lines;
} cost_sums;

static uint32_t *find_enclosing(const model *profile, const uint32_t *indices) {
    uint32_t *enclosing = g_new(uint32_t, profile->node_count + 1);
    for (uint32_t n = 0; n < profile->node_count; n++) {
        const model_node *node = &profile->nodes[n];
        enclosing[n] = node->parent == MODEL_NONE ? MODEL_NONE
                       : indices[node->function] != MODEL_NONE && !node->recursive
                           ? n
                           : enclosing[node->parent];
    }
    return enclosing;
}

static void add_cost(cost_sums *sums, uint32_t region, uint32_t frame, uint32_t state, int sum,
                     uint64_t time_ns) {
    subtotal_key key = blame_key(blame_of_frame(sums->profile, frame));
    key.kind = region;
    key.cause_line = state;
    if (time_ns)
        subtotals_at(&sums->lines, key)->sums[sum] += (double)time_ns;
}

static void add_to_enclosing(cost_sums *sums, uint32_t frame, uint32_t state, uint64_t time_ns) {
    const model_node *nodes = sums->profile->nodes;
    for (uint32_t n = sums->enclosing[sums->profile->frames[frame].node]; n != MODEL_NONE;
         n = sums->enclosing[nodes[n].parent])
        add_cost(sums, sums->indices[nodes[n].function], frame, state, ALL, time_ns);
}

static void add_slowest_parts(cost_sums *sums, const GArray *summaries) {
    const model *profile = sums->profile;
    for (uint32_t i = 0; i < profile->instance_part_count; i++) {
        const model_instance_part *part = &profile->instance_parts[i];
        uint32_t region = sums->indices[profile->instances[part->instance].region];
        const region_summary *summary = region == MODEL_NONE ? NULL : summary_at(summaries, region);
        for (uint32_t rank = 0; summary && rank < summary->slowest_count; rank++)
            if (summary->slowest[rank] == part->instance)
                add_cost(sums, region, part->frame, part->state, SLOWEST, part->time_ns);
    }
}

static double excess_of(const region_cost *cost) {
    return cost->slowest_ns - (isnan(cost->others_ns) ? 0 : cost->others_ns);
}

static int by_region_then_excess(const void *a, const void *b) {
    const region_cost *left = a, *right = b;
    if (left->region != right->region)
        return order_of(left->region, right->region);
    return (excess_of(left) < excess_of(right)) - (excess_of(left) > excess_of(right));
}

GArray *regions_costs(const model *profile, const GArray *summaries) {
    g_autofree uint32_t *indices = index_summaries(profile, summaries);
    g_autofree uint32_t *enclosing = find_enclosing(profile, indices);
    cost_sums sums = {profile, indices, enclosing, subtotals_new()};
    for (uint32_t i = 0; i < profile->sample_count; i++)
        add_to_enclosing(&sums, profile->samples[i].frame, profile->samples[i].state,
                         profile->samples[i].wall_ns);
    for (uint32_t i = 0; i < profile->await_count; i++)
        add_to_enclosing(&sums, profile->awaits[i].frame, VMS_STATE_AWAIT,
                         profile->awaits[i].time_ns);
    add_slowest_parts(&sums, summaries);

    GArray *costs = g_array_new(FALSE, FALSE, sizeof(region_cost));
    EACH_SUBTOTAL(line, &sums.lines) {
        const region_summary *summary = summary_at(summaries, line->key.kind);
        if (!summary->slowest_count)
            continue;
        double others = (double)summary->count - summary->slowest_count;
        region_cost cost = {line->key.kind, blame_of_key(profile, line->key), line->key.cause_line,
                            line->sums[SLOWEST] / summary->slowest_count,
                            others > 0 ? fmax(0, line->sums[ALL] - line->sums[SLOWEST]) / others
                                       : NAN};
        g_array_append_val(costs, cost);
    }
    subtotals_clear(&sums.lines);
    g_array_sort(costs, by_region_then_excess);
    return costs;
}
