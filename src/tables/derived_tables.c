/* The tables that are worked out, or read from the file, only when they are asked for. */
#include "analyze/capped.h"
#include "analyze/findings.h"
#include "analyze/libraries.h"
#include "analyze/trace_walk.h"
#include "tables/writer.h"

static void fill_findings(row_writer *out, const model *profile) {
    static const char *const units[] = {
        [UNIT_COUNT] = "count", [UNIT_NANOSECONDS] = "ns", [UNIT_BYTES] = "bytes"};
    g_autoptr(GArray) findings = findings_of(profile);
    for (guint i = 0; i < findings->len; i++) {
        const finding *found = &g_array_index(findings, finding, i);
        put_text(out, found->rule);
        put_function(out, found->function);
        put_line(out, found->line);
        put_real(out, found->share);
        put_text(out, found->what);
        put_text(out, found->advice);
        put_id(out, found->function);
        put_process(out, found->process);
        put_number(out, found->amount);
        put_text(out, found->amount == MODEL_UNKNOWN ? NULL : units[found->unit]);
    }
}

static void fill_libraries(row_writer *out, const model *profile) {
    g_auto(subtotals) lines = libraries_by_line(profile, MODEL_NONE);
    EACH_SUBTOTAL(row, &lines) {
        put_function(out, row->key.function);
        put_line(out, row->key.line);
        put_text(out, row->key.text);
        put_number(out, capped_integer(row->sums[0]));
        put_id(out, row->key.function);
    }
}

static bool put_event(void *context, const trace_event *event) {
    static const trace_function none;
    row_writer *out = context;
    const vms_fn_info *function = &(event->function ? event->function : &none)->info;
    char detail[VMS_EVENT_DETAIL_SIZE];
    vms_event_detail(event->reader, event->raw, detail, sizeof detail);
    /* A vms_reader counts time from the first process of the file, and the model from the first
     * process of each run. */
    uint64_t elapsed_ns =
        event->raw->time_ns - vms_reader_process(event->reader, event->raw->process)->start_ns;
    uint32_t process = out->profile->threads[event->thread].process;
    put_number(out, out->profile->processes[process].start_ns + elapsed_ns);
    put_thread(out, event->thread);
    put_text(out, vms_event_kind_name(event->raw->kind));
    put_text(out, function->name);
    put_text(out, *detail ? detail : NULL);
    put_text(out, function->file);
    put_line(out, function->line);
    put_number(out, event->depth);
    return !out->failure;
}

static void fill_events(row_writer *out, const model *profile) {
    if (!(profile->features & VMS_RECORD_TRACE))
        return;
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;
    if (!trace_walk(profile, &profile->filter, put_event, out, warnings, &error) && !out->failure)
        out->failure = g_strdup(error->message);
    for (guint i = 0; i < warnings->len; i++) {
        const char *row[] = {NULL, NULL, "warning", NULL, warnings->pdata[i], NULL, NULL, NULL};
        for (size_t column = 0; column < G_N_ELEMENTS(row); column++)
            put_text(out, row[column]);
    }
}

const table_definition derived_tables[] = {
    {"events",
     "time_ns INTEGER, thread INTEGER, kind TEXT, function TEXT, detail TEXT, file TEXT, "
     "line INTEGER, depth INTEGER",
     fill_events},
    {"libraries",
     FUNCTION_COLUMNS ", site_line INTEGER, library TEXT, cpu_ns INTEGER, function_id INTEGER",
     fill_libraries},
    {"findings",
     "rule TEXT, " FUNCTION_COLUMNS
     ", site_line INTEGER, share REAL, what TEXT, advice TEXT, function_id INTEGER, "
     "process INTEGER, amount INTEGER, unit TEXT",
     fill_findings},
    {0}};
