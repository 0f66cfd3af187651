/* The callers and the callees of a function: one table, seen from either end of an edge. */
#include "cli/views/cells.h"

static int print_edges(const report *request, uint32_t function, bool callers) {
    const model *profile = request->profile;
    const model_metric *metric = report_metric(request);
    g_autoptr(text_table) table = table_new();
    columns_cost(table, request, "total", 0);
    columns_cost(table, request, "self", COLUMN_OPTIONAL);
    table_column(table, "calls", COLUMN_COUNT, COLUMN_IF_KNOWN);
    columns_function(table);
    g_autoptr(GArray) edges = model_edges(profile, request->metric);
    for (guint i = 0; i < edges->len; i++) {
        const model_edge *edge = &g_array_index(edges, model_edge, i);
        if ((callers ? edge->callee : edge->caller) != function)
            continue;
        cells_cost(table, request, edge->callee, edge->total);
        cells_cost(table, request, edge->callee, edge->self);
        cell_measured(table, profile, edge->callee, METRIC_CALLS, edge->calls);
        cells_function(table, profile, callers ? edge->caller : edge->callee, 0);
    }
    table_sort(table, "calls");
    g_autofree char *name = phrase_function(profile, function, 0);
    g_autofree char *caption =
        g_strdup_printf("%s of %s, which has %.1f%% of the %s, and %.1f%% with its callees.",
                        callers ? "Callers" : "Callees", name,
                        100 * model_share(metric, metric->function_self[function]), metric->title,
                        100 * model_share(metric, metric->function_total[function]));
    return report_table(request, table, caption, report_ranking(request, "total"));
}

static int callers_of(const report *request, uint32_t function) {
    return print_edges(request, function, true);
}

static int callees_of(const report *request, uint32_t function) {
    return print_edges(request, function, false);
}

static int print_callers(const report *request) {
    return report_each_function(request, callers_of);
}

static int print_callees(const report *request) {
    return report_each_function(request, callees_of);
}

const view callers_view = {"callers",
                           "What calls --function, and what those calls cost",
                           print_callers,
                           30,
                           .needs_metric = true,
                           .takes = TAKES_METRIC | TAKES_FUNCTION};
const view callees_view = {"callees",
                           "What --function calls, and what those calls cost",
                           print_callees,
                           30,
                           .needs_metric = true,
                           .takes = TAKES_METRIC | TAKES_FUNCTION};
