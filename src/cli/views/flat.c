#include "cli/views/flat.h"

#include "cli/views/cells.h"

text_table *flat_table(const report *request) {
    const model *profile = request->profile;
    const model_metric *metric = report_metric(request);
    text_table *table = table_new();
    columns_cost(table, request, "self", 0);
    columns_cost(table, request, "total", COLUMN_OPTIONAL);
    table_column(table, "calls", COLUMN_COUNT, COLUMN_IF_KNOWN);
    table_column(table, "samples", COLUMN_COUNT, COLUMN_IF_KNOWN | COLUMN_OPTIONAL);
    columns_function(table);
    for (uint32_t id = 0; id < profile->function_count; id++) {
        if (!profile->functions[id].in_tree || id == MODEL_FN_PROFILER ||
            (id == MODEL_FN_THREAD && !metric->function_self[id]))
            continue;
        cells_cost(table, request, id, metric->function_self[id]);
        cells_cost(table, request, id, MIN(metric->function_total[id], metric->sum));
        cell_measured(table, profile, id, METRIC_CALLS,
                      profile->metrics[METRIC_CALLS].function_self[id]);
        cell_measured(table, profile, id, METRIC_SAMPLES,
                      profile->metrics[METRIC_SAMPLES].function_self[id]);
        cells_function(table, profile, id, 0);
    }
    /* These break ties in self cost, which is 0 for most functions of a short run. */
    table_sort(table, "calls");
    table_sort(table, "total");
    return table;
}

char *flat_caption(const report *request) {
    static char *(*const formats[])(double) = {
        [UNIT_COUNT] = text_count, [UNIT_NANOSECONDS] = text_duration, [UNIT_BYTES] = text_bytes};
    const model_metric *metric = report_metric(request);
    g_autofree char *sum = formats[metric->unit]((double)metric->sum);
    GString *caption = g_string_new(NULL);
    g_string_printf(caption, "%c%s: %s%s", g_ascii_toupper(metric->title[0]), metric->title + 1,
                    metric->estimated || metric->distorted ? "~" : "", sum);
    if (metric->distorted)
        g_string_append(caption, " (distorted)");
    uint64_t overhead = metric->function_self[MODEL_FN_PROFILER];
    if (request->metric == METRIC_RAW_WALL || request->metric == METRIC_RAW_CPU) {
        g_string_append(caption, ", with the cost of the profiler's hooks left in");
    } else if (overhead && metric->unit == UNIT_NANOSECONDS) {
        g_autofree char *cost = text_duration((double)overhead);
        g_string_append_printf(caption, ", after taking out the profiler's own %s", cost);
    }
    return g_string_free(g_string_append_c(caption, '.'), FALSE);
}

static int print(const report *request) {
    g_autoptr(text_table) table = flat_table(request);
    g_autofree char *caption = flat_caption(request);
    return report_table(request, table, caption, report_ranking(request, "self"));
}

const view flat_view = {"flat", "Functions by their own cost", print,
                        30,     .needs_metric = true,          .takes = TAKES_METRIC};
