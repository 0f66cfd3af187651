#include "analyze/own_code.h"
#include "analyze/startup.h"
#include "cli/views/cells.h"
#include "cli/views/flat.h"
#include "cli/views/summary.h"

/* Less than this is not worth a row. */
static const double LEAST_SHARE = 0.005;

static bool ranks_steady_state(const report *request) {
    return startup_ranks_steady_state(request->profile, report_metric(request), request->steady);
}

text_table *summary_own_table(const report *request, const model_metric *metric) {
    const model *profile = request->profile;
    text_table *table = table_new();
    columns_cost(table, request, "total", 0);
    /* As with a path, the end of a long name tells most. */
    table_column(table, "function", COLUMN_PATH, COLUMN_WIDE);
    table_column(table, profile->has_lines ? "hottest line" : "where", COLUMN_PATH, 0);
    table_column(table, "line%", COLUMN_SHARE, COLUMN_IF_KNOWN | COLUMN_OPTIONAL);
    table_column(table, "mostly in", COLUMN_PATH, COLUMN_IF_KNOWN);
    size_t limit = request->limit;
    g_autoptr(GArray) costs = own_code_costs(profile, metric, limit ? LEAST_SHARE : 0);
    for (guint i = 0; i < costs->len && (!limit || table_rows(table) < limit); i++) {
        const own_cost *cost = &g_array_index(costs, own_cost, i);
        if (limit && cost->is_relay)
            continue;
        cells_cost_in(table, request, metric, cost->function, cost->total);
        table_text(table, profile->functions[cost->function].label);
        table_style(table, STYLE_BOLD);
        g_autofree char *place = phrase_near_place(profile, cost->function, cost->line);
        table_text(table, place);
        if (cost->line)
            table_number(table, model_share(metric, cost->line_total));
        else
            table_blank(table);
        table_text(table, cost->callee == MODEL_NONE ? "(itself)"
                                                     : profile->functions[cost->callee].label);
    }
    return table;
}

static void print_table(const report *request, const text_table *table, const char *subject,
                        const char *cost) {
    if (!table_rows(table))
        return;
    fputc('\n', request->out);
    report_say(request, "%s, by %s%s:", subject, cost,
               ranks_steady_state(request) ? " after start-up" : "");
    table_print(table, request->out, request->limit);
}

static const model_metric *ranked_metric(const report *request) {
    return ranks_steady_state(request) ? request->steady : report_metric(request);
}

static bool ranks_by_calls(const report *request) {
    return request->metric == METRIC_CALLS || report_metric(request)->distorted;
}

void summary_own_code(const report *request) {
    if (!report_metric(request)->available || ranks_by_calls(request))
        return;
    g_autoptr(text_table) table = summary_own_table(request, ranked_metric(request));
    g_autofree char *cost = g_strconcat("total ", report_metric(request)->title, NULL);
    print_table(request, table, "Your code", cost);
}

void summary_all_code(const report *request) {
    const model_metric *calls = &request->profile->metrics[METRIC_CALLS];
    g_autoptr(model_metric) steady_calls = ranks_steady_state(request) && calls->available
                                               ? startup_leave_out(request->profile, METRIC_CALLS)
                                               : NULL;
    g_autoptr(text_table) table =
        flat_table(request, ranked_metric(request), steady_calls ? steady_calls : calls, NULL);
    table_sort(table, report_ranking(request, "self"));
    report_sort(request, table);
    g_autofree char *cost = g_strconcat("self ", report_metric(request)->title, NULL);
    print_table(request, table, "All code",
                request->sort             ? request->sort
                : ranks_by_calls(request) ? "calls"
                                          : cost);
}

void summary_startup(const report *request) {
    if (!request->steady)
        return;
    const model_metric *whole = report_metric(request);
    uint64_t startup = whole->sum - request->steady->sum;
    g_autofree char *amount = phrase_figure(whole, startup);
    summary_fact(request, "Start-up", "%s (%.0f%%) in imports and loading%s.", amount,
                 100 * model_share(whole, startup),
                 ranks_steady_state(request) ? ", not in the tables (--stage startup shows it)"
                                             : "; --stage steady leaves it out");
}
