#include "cli/top/panes.h"

#include "analyze/usage.h"
#include "cli/views/cells.h"
#include "cli/views/flat.h"
#include "cli/views/regions.h"
#include "cli/views/summary.h"
#include "cli/views/threads.h"

static text_table *own_code(const report *request) {
    return summary_own_table(request, report_metric(request));
}

static text_table *functions(const report *request) {
    return flat_table(request, report_metric(request), &request->profile->metrics[METRIC_CALLS],
                      NULL);
}

static text_table *lines(const report *request) {
    const model *profile = request->profile;
    text_table *table = table_new();
    columns_cost(table, request, "self", 0);
    columns_cost(table, request, "total", COLUMN_OPTIONAL);
    columns_function(table);
    for (const model_line *line = profile->lines; line < profile->lines + profile->line_count;
         line++) {
        const model_line_time *time = request->metric == METRIC_CPU ? &line->cpu : &line->wall;
        if (!line->line || !time->total_ns || time->total_ns == MODEL_UNKNOWN)
            continue;
        cells_cost(table, request, line->function, time->self_ns);
        cells_cost(table, request, line->function, time->total_ns);
        cells_function(table, profile, line->function, line->line);
    }
    return table;
}

static text_table *routes(const report *request) { return regions_table(request->profile); }

static text_table *threads(const report *request) {
    const model *profile = request->profile;
    text_table *table = table_new();
    table_column(table, "cpu", COLUMN_TIME, 0);
    table_column(table, "wall", COLUMN_TIME, 0);
    table_column(table, "idle", COLUMN_TIME, COLUMN_OPTIONAL);
    table_column(table, "pid", COLUMN_ID, 0);
    table_column(table, "thread", COLUMN_TEXT, 0);
    table_column(table, "busiest", COLUMN_TEXT, 0);
    for (const model_thread *thread = profile->threads;
         thread < profile->threads + profile->thread_count; thread++) {
        uint64_t cpu_ns = thread_total(profile, METRIC_CPU, thread->root);
        uint64_t wall_ns = thread_total(profile, METRIC_WALL, thread->root);
        if (thread->is_service || !(cpu_ns || wall_ns || thread->left_out_ns))
            continue;
        cell_time(table, profile, (double)cpu_ns);
        cell_time(table, profile, thread->is_foreign ? TABLE_UNAVAILABLE : (double)wall_ns);
        cell_time(table, profile, (double)thread->left_out_ns);
        table_number(table, (double)profile->processes[thread->process].pid);
        if (*thread->name)
            table_text(table, thread->name);
        else
            table_textf(table, "tid %" G_GUINT64_FORMAT, thread->os_thread);
        table_text(table, threads_busiest_function(request, thread->root));
    }
    return table;
}

static text_table *processes(const report *request) {
    const model *profile = request->profile;
    text_table *table = table_new();
    table_column(table, "resident", COLUMN_BYTES, 0);
    table_column(table, "change", COLUMN_BYTES, COLUMN_SIGNED);
    table_column(table, "heap", COLUMN_BYTES, COLUMN_IF_KNOWN);
    table_column(table, "cpu", COLUMN_SHARE, 0);
    table_column(table, "pid", COLUMN_ID, 0);
    table_column(table, "command", COLUMN_TEXT, 0);
    g_autofree process_usage *usage = usage_of(profile);
    for (uint32_t i = 0; i < profile->process_count; i++) {
        if (!usage[i].elapsed_ns)
            continue;
        table_number(table, figure_of(usage[i].resident_bytes));
        table_number(table, usage[i].resident_change);
        table_number(table, figure_of(usage[i].heap_bytes));
        table_number(table, usage[i].cores);
        table_number(table, (double)profile->processes[i].pid);
        table_text(table, profile->processes[i].command);
    }
    return table;
}

const pane panes[PANE_COUNT] = {
    {'y', "Your code", own_code, {"total", "line%"}, true},
    {'f', "Functions", functions, {"self", "total", "calls"}, true},
    {'l', "Lines", lines, {"self", "total"}, false},
    {'r', "Routes and regions", routes, {"total", "p99", "count", "cpu"}, true},
    {'t', "Threads", threads, {"cpu", "wall", "idle"}, true},
    {'m', "Memory", processes, {"resident", "change", "cpu"}, false}};
