#include "analyze/contention.h"
#include "analyze/open_waits.h"
#include "cli/views/cells.h"

static char *list_threads(const model *profile, const contention *row) {
    GString *list = g_string_new(NULL);
    for (uint32_t i = 0; i < MIN(row->thread_count, CONTENTION_THREADS_NAMED); i++) {
        const model_thread *thread = &profile->threads[row->threads[i]];
        g_string_append(list, i ? ", " : "");
        if (*thread->name)
            g_string_append(list, thread->name);
        else
            g_string_append_printf(list, "thread %u", thread->id);
    }
    if (row->thread_count > CONTENTION_THREADS_NAMED)
        g_string_append_printf(list, " and %u more", row->thread_count - CONTENTION_THREADS_NAMED);
    return g_string_free(list, FALSE);
}

static int print(const report *request) {
    const model *profile = request->profile;
    g_autoptr(text_table) table = table_new();
    table_column(table, "waited", COLUMN_TIME, 0);
    table_column(table, "waits", COLUMN_COUNT, 0);
    table_column(table, "mean", COLUMN_TIME, COLUMN_OPTIONAL);
    table_column(table, "pid", COLUMN_ID, COLUMN_IF_KNOWN);
    table_column(table, "lock", COLUMN_TEXT, 0);
    columns_function(table);
    table_column(table, "threads", COLUMN_TEXT, COLUMN_PROSE);
    bool estimated = profile->metrics[METRIC_LOCK_TIME].estimated;
    g_autoptr(GArray) rows = contention_of(profile);
    for (guint i = 0; i < rows->len; i++) {
        const contention *row = &g_array_index(rows, contention, i);
        cell_estimate(table, (double)row->wait_ns, estimated);
        cell_estimate(table, (double)row->waits, estimated);
        table_number(table, share_of((double)row->wait_ns, (double)row->waits));
        table_number(table, profile->process_count > 1
                                ? (double)profile->processes[row->process].pid
                                : TABLE_UNAVAILABLE);
        table_text(table, row->lock);
        cells_function(table, profile, row->function, row->line);
        g_autofree char *threads = list_threads(profile, row);
        table_text(table, threads);
    }
    return report_table(request, table, NULL, NULL);
}

/* Prints the waits that never ended. `locks` counts a wait when it ends, so only samples know of
 * these. */
static void print_open_waits(const report *request) {
    const model *profile = request->profile;
    g_autoptr(text_table) table = table_new();
    table_column(table, "so far", COLUMN_TIME, 0);
    table_column(table, "thread", COLUMN_ID, 0);
    table_column(table, "name", COLUMN_TEXT, 0);
    columns_function(table);
    g_autoptr(GArray) waits = open_waits_of(profile);
    for (guint i = 0; i < waits->len; i++) {
        const open_wait *wait = &g_array_index(waits, open_wait, i);
        if (wait->state != VMS_STATE_LOCK)
            continue;
        const model_frame *frame = model_script_frame(profile, wait->frame);
        table_number(table, (double)wait->ns);
        table_number(table, profile->threads[wait->thread].id);
        table_text(table, profile->threads[wait->thread].name);
        cells_function(table, profile, profile->nodes[frame->node].function, frame->line);
    }
    report_side_table(request, table, "Waits that lasted to the end of the recording:", NULL);
}

const view locks_view = {"locks", "Who waits for which lock", print,
                         30,      .needs = VMS_RECORD_LOCKS,  .print_more = print_open_waits};
