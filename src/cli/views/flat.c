#include "cli/views/flat.h"

#include "cli/views/cells.h"

text_table *flat_headings(const report *request, bool with_samples) {
    text_table *table = table_new();
    columns_cost(table, request, "self", 0);
    columns_cost(table, request, "total", COLUMN_OPTIONAL);
    table_column(table, "calls", COLUMN_COUNT, COLUMN_IF_KNOWN);
    if (with_samples)
        table_column(table, "samples", COLUMN_COUNT, COLUMN_IF_KNOWN | COLUMN_OPTIONAL);
    columns_function(table);
    return table;
}

text_table *flat_table(const report *request, const model_metric *metric, const model_metric *calls,
                       const model_metric *samples) {
    const model *profile = request->profile;
    text_table *table = flat_headings(request, samples);
    bool is_brief = !samples && !request->sort;
    for (uint32_t id = 0; id < profile->function_count; id++) {
        if (!profile->functions[id].in_tree || id == MODEL_FN_PROFILER ||
            (id == MODEL_FN_THREAD && !metric->function_self[id]))
            continue;
        if (is_brief && !metric->function_self[id] && !calls->function_self[id])
            continue;
        cells_cost_in(table, request, metric, id, metric->function_self[id]);
        cells_cost_in(table, request, metric, id, MIN(metric->function_total[id], metric->sum));
        cell_measured(table, profile, id, METRIC_CALLS, calls->function_self[id]);
        if (samples)
            cell_measured(table, profile, id, METRIC_SAMPLES, samples->function_self[id]);
        cells_function(table, profile, id, 0);
    }
    /* These break ties in self cost, which is 0 for most functions of a short run. */
    table_sort(table, "calls");
    table_sort(table, "total");
    return table;
}

static uint32_t count_threads_with_time(const model *profile, model_metric_id metric) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < profile->thread_count; i++)
        count += thread_total(profile, metric, profile->threads[i].root) > 0;
    return count;
}

char *flat_caption(const report *request) {
    const model_metric *metric = report_metric(request);
    g_autofree char *sum = phrase_figure(metric, metric->sum);
    GString *caption = g_string_new(NULL);
    g_string_printf(caption, "%c%s: %s", g_ascii_toupper(metric->title[0]), metric->title + 1, sum);
    if (metric->distorted)
        g_string_append(caption, " (distorted)");
    bool is_wall = request->metric == METRIC_WALL || request->metric == METRIC_RAW_WALL;
    uint32_t threads = is_wall ? count_threads_with_time(request->profile, request->metric) : 0;
    if (threads > 1)
        g_string_append_printf(caption, ", summed over %u threads", threads);
    uint64_t overhead = metric->function_self[MODEL_FN_PROFILER];
    bool is_notable =
        overhead > (request->profile->features & VMS_RECORD_CALLS ? 0 : metric->sum / 200);
    if (request->metric == METRIC_RAW_WALL || request->metric == METRIC_RAW_CPU) {
        g_string_append(caption, ", with the cost of the profiler's hooks left in");
    } else if (is_notable && metric->unit == UNIT_NANOSECONDS) {
        g_autofree char *cost = text_duration((double)overhead);
        g_string_append_printf(caption, ", after taking out the profiler's own %s", cost);
    }
    return g_string_free(g_string_append_c(caption, '.'), FALSE);
}

static int print(const report *request) {
    const model_metric *metrics = request->profile->metrics;
    g_autoptr(text_table) table = flat_table(request, report_metric(request),
                                             &metrics[METRIC_CALLS], &metrics[METRIC_SAMPLES]);
    g_autofree char *caption = flat_caption(request);
    return report_table(request, table, caption, report_ranking(request, "self"));
}

const view flat_view = {"flat", "Functions by their own cost", print,
                        30,     .needs_metric = true,          .takes = TAKES_METRIC};
