#include "cli/views/threads.h"

#include <stdlib.h>

#include "analyze/subtotals.h"
#include "cli/views/cells.h"

const char *threads_busiest_function(const report *request, uint32_t root) {
    const model *profile = request->profile;
    const uint64_t *costs = report_metric(request)->node_self;
    g_auto(subtotals) functions = subtotals_new();
    for (uint32_t node = root; node < profile->nodes[root].end; node++) {
        uint32_t function = profile->nodes[node].function;
        if (costs[node] && function != MODEL_FN_PROFILER)
            subtotals_at(&functions, (subtotal_key){.function = function})->sums[0] +=
                (double)costs[node];
    }
    subtotals_sort(&functions, 0);
    const subtotal *top = subtotals_first(&functions);
    return top ? profile->functions[top->key.function].label : NULL;
}

static void cell_thread(text_table *table, const model *profile, uint32_t index) {
    if (index == MODEL_NONE)
        table_blank(table);
    else
        table_number(table, profile->threads[index].id);
}

static void cell_process(text_table *table, const model *profile, uint32_t index) {
    if (index == MODEL_NONE)
        table_blank(table);
    else
        table_number(table, profile->processes[index].id);
}

static text_table *process_table(const model *profile) {
    text_table *table = table_new();
    table_column(table, "process", COLUMN_ID, 0);
    table_column(table, "parent", COLUMN_ID, COLUMN_IF_KNOWN);
    table_column(table, "pid", COLUMN_ID, 0);
    table_column(table, "start", COLUMN_TIME, COLUMN_OPTIONAL);
    table_column(table, "wall", COLUMN_TIME, 0);
    table_column(table, "cpu", COLUMN_TIME, COLUMN_OPTIONAL);
    table_column(table, "ending", COLUMN_TEXT, 0);
    table_column(table, "runtime", COLUMN_TEXT, COLUMN_OPTIONAL);
    table_column(table, "command", COLUMN_TEXT, 0);
    for (uint32_t id = 0; id < profile->process_count; id++) {
        const model_process *process = &profile->processes[id];
        cell_process(table, profile, id);
        cell_process(table, profile, process->parent);
        table_number(table, (double)process->pid);
        table_number(table, (double)process->start_ns);
        table_number(table, (double)process->duration_ns);
        table_number(table, (double)process->cpu_ns);
        const char *ending = model_ending_name(model_ending_of(process));
        table_text(table, ending ? ending : "unknown");
        table_text(table, process->runtime);
        table_text(table, process->command);
    }
    return table;
}

static int print(const report *request) {
    const model *profile = request->profile;
    bool raw = request->metric == METRIC_RAW_WALL || request->metric == METRIC_RAW_CPU;
    const model_metric_id figures[] = {raw ? METRIC_RAW_WALL : METRIC_WALL,
                                       raw ? METRIC_RAW_CPU : METRIC_CPU, METRIC_CALLS,
                                       METRIC_LOCK_TIME};
    g_autoptr(text_table) table = table_new();
    table_column(table, "thread", COLUMN_ID, 0);
    table_column(table, "parent", COLUMN_ID, COLUMN_IF_KNOWN | COLUMN_OPTIONAL);
    table_column(table, "process", COLUMN_ID, 0);
    table_column(table, "wall", COLUMN_TIME, 0);
    table_column(table, "cpu", COLUMN_TIME, 0);
    table_column(table, "calls", COLUMN_COUNT, COLUMN_IF_KNOWN | COLUMN_OPTIONAL);
    table_column(table, "waited", COLUMN_TIME, COLUMN_IF_KNOWN);
    table_column(table, "idle", COLUMN_TIME, COLUMN_IF_KNOWN);
    table_column(table, "kind", COLUMN_TEXT, COLUMN_IF_KNOWN);
    table_column(table, "name", COLUMN_TEXT, 0);
    table_column(table, "busiest", COLUMN_TEXT, COLUMN_OPTIONAL);
    for (uint32_t id = 0; id < profile->thread_count; id++) {
        const model_thread *thread = &profile->threads[id];
        if (thread->root == MODEL_NONE)
            continue;
        const model_process *process = &profile->processes[thread->process];
        cell_thread(table, profile, id);
        cell_thread(table, profile, thread->parent);
        cell_process(table, profile, thread->process);
        for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
            cell_estimate(table,
                          model_measures(process->measured, figures[i]) &&
                                  (!thread->is_foreign || i == 1)
                              ? (double)thread_total(profile, figures[i], thread->root)
                              : TABLE_UNAVAILABLE,
                          profile->metrics[figures[i]].estimated ||
                              (profile->metrics[figures[i]].distorted && process->distorted));
        if (thread->left_out_ns)
            cell_time(table, profile, (double)thread->left_out_ns);
        else
            table_blank(table);
        table_text(table, thread->is_service ? "service" : NULL);
        table_text(table, thread->name);
        table_text(table, threads_busiest_function(request, thread->root));
    }
    const char *ranking = profile->metrics[METRIC_WALL].distorted ? "calls"
                          : request->metric == figures[1]         ? "cpu"
                                                                  : "wall";
    int status = report_table(request, table, NULL, ranking);
    g_autoptr(text_table) processes = process_table(profile);
    if (status == EXIT_SUCCESS)
        report_side_table(request, processes, NULL, NULL);
    return status;
}

const view threads_view = {"threads",
                           "Threads and processes",
                           print,
                           30,
                           .shows_times = true,
                           .shows_service = true,
                           .takes = TAKES_METRIC};
