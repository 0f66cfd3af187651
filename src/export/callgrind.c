/* Self costs by line, and inclusive costs by calling line and callee. */
#include <inttypes.h>
#include <string.h>

#include "export/call_graph.h"
#include "export/labels.h"
#include "export/line_costs.h"
#include "read/text.h"

typedef struct callgrind_writer {
    FILE *out;
    const model *profile;
    GStrv labels;
    bool *introduced;
    GHashTable *files;
    model_metric_id metrics[METRIC_COUNT];
    size_t metric_count;
    row_set lines;
} callgrind_writer;

static const char *file_of(const callgrind_writer *writer, uint32_t function) {
    const char *file = writer->profile->functions[function].file;
    return file ? file : "???";
}

/* A name is given once with a number, and after that by the number alone. */
static void write_file(callgrind_writer *writer, const char *key, uint32_t function) {
    const char *file = file_of(writer, function);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(writer->files, file));
    if (number) {
        fprintf(writer->out, "%s=(%u)\n", key, number);
        return;
    }
    number = g_hash_table_size(writer->files) + 1;
    g_hash_table_insert(writer->files, (char *)file, GUINT_TO_POINTER(number));
    g_autofree char *safe = text_line(file);
    fprintf(writer->out, "%s=(%u) %s\n", key, number, safe);
}

static void write_name(callgrind_writer *writer, const char *key, uint32_t function) {
    if (writer->introduced[function])
        fprintf(writer->out, "%s=(%u)\n", key, function + 1);
    else
        fprintf(writer->out, "%s=(%u) %s\n", key, function + 1, writer->labels[function]);
    writer->introduced[function] = true;
}

static void write_costs(const callgrind_writer *writer, const uint64_t *costs) {
    for (size_t i = 0; i < writer->metric_count; i++)
        fprintf(writer->out, " %" PRIu64, costs[i]);
    fputc('\n', writer->out);
}

static char *event_name(const model_metric *metric) {
    const char *unit = metric->unit == UNIT_NANOSECONDS ? "_ns" : "";
    return g_strdelimit(g_strconcat(metric->name, unit, NULL), "-", '_');
}

static void write_header(const callgrind_writer *writer) {
    const model *profile = writer->profile;
    g_autofree char *command = text_line(profile->command);
    fputs("# callgrind format\nversion: 1\ncreator: vmscope " VMS_VERSION "\n", writer->out);
    if (*command)
        fprintf(writer->out, "cmd: %s\n", command);
    if (!profile->metrics[METRIC_CALLS].available)
        fputs("desc: Calls: not recorded; each edge is written as one call\n", writer->out);
    else if (writer->lines.count)
        fputs("desc: Calls: counted for each caller and not by line; all but one for each other "
              "line stand at the costliest\n",
              writer->out);
    if (profile->metrics[METRIC_WALL].distorted)
        fputs("desc: Times: distorted by call hooks\n", writer->out);
    fputs("positions: line\n", writer->out);

    g_autoptr(GString) events = g_string_new("events:");
    uint64_t sums[METRIC_COUNT] = {0};
    for (size_t i = 0; i < writer->metric_count; i++) {
        const model_metric *metric = &profile->metrics[writer->metrics[i]];
        g_autofree char *name = event_name(metric);
        g_autofree char *title = export_metric_title(metric);
        fprintf(writer->out, "event: %s : %s\n", name, title);
        g_string_append_printf(events, " %s", name);
        sums[i] = metric->sum;
    }
    fprintf(writer->out, "%s\nsummary:", events->str);
    write_costs(writer, sums);
}

static void take_away(const callgrind_writer *writer, uint64_t *rest, const line_cost *part) {
    for (size_t i = 0; i < writer->metric_count; i++)
        rest[i] -= part->values[i];
}

/* What has no known line stands at the line where the function is defined. */
static void write_own_costs(callgrind_writer *writer, uint32_t function) {
    uint64_t rest[METRIC_COUNT] = {0};
    for (size_t i = 0; i < writer->metric_count; i++)
        rest[i] = writer->profile->metrics[writer->metrics[i]].function_self[function];
    uint32_t count;
    const line_cost *lines = line_costs_find(&writer->lines, function, MODEL_NONE, &count);
    for (uint32_t i = 0; i < count; i++) {
        take_away(writer, rest, &lines[i]);
        fprintf(writer->out, "%u", lines[i].line);
        write_costs(writer, lines[i].values);
    }
    fprintf(writer->out, "%u", writer->profile->functions[function].line);
    write_costs(writer, rest);
}

static void write_call(callgrind_writer *writer, const call_graph_edge *edge, uint32_t line,
                       uint64_t calls, const uint64_t *costs) {
    if (!g_str_equal(file_of(writer, edge->caller), file_of(writer, edge->callee)))
        write_file(writer, "cfi", edge->callee);
    write_name(writer, "cfn", edge->callee);
    fprintf(writer->out, "calls=%" PRIu64 " %u\n%u", calls,
            writer->profile->functions[edge->callee].line, line);
    write_costs(writer, costs);
}

/* After calls=0, callgrind_annotate takes the cost for the caller's own. So each calling line gets
 * one call, and the costliest gets the other calls, with any cost that has no known line. */
static void write_edge(callgrind_writer *writer, const call_graph_edge *edge) {
    uint64_t rest[METRIC_COUNT], calls = MAX(edge->calls, 1);
    memcpy(rest, edge->totals, sizeof rest);
    uint32_t count;
    const line_cost *lines = line_costs_find(&writer->lines, edge->caller, edge->callee, &count);
    for (uint32_t i = 1; i < count; i++) {
        take_away(writer, rest, &lines[i]);
        calls -= calls > 1;
        write_call(writer, edge, lines[i].line, 1, lines[i].values);
    }
    write_call(writer, edge, count ? lines->line : writer->profile->functions[edge->caller].line,
               calls, rest);
}

static void write_function(callgrind_writer *writer, call_graph *graph, uint32_t function) {
    fputc('\n', writer->out);
    write_file(writer, "fl", function);
    write_name(writer, "fn", function);
    write_own_costs(writer, function);
    uint32_t count;
    const call_graph_edge *edges = call_graph_edges(graph, function, &count);
    for (uint32_t i = 0; i < count; i++)
        write_edge(writer, &edges[i]);
}

static bool write_callgrind(const export_job *job, GError **error G_GNUC_UNUSED) {
    const model *profile = job->profile;
    g_auto(GStrv) labels = export_labels(profile);
    g_autofree bool *introduced = g_new0(bool, profile->function_count);
    g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
    callgrind_writer writer = {job->out, profile, labels, introduced, files, {0}, 0, {0}};
    writer.metric_count = export_all_metrics(job, writer.metrics);
    writer.lines = line_costs_of(profile, writer.metrics, writer.metric_count);
    write_header(&writer);

    call_graph graph = call_graph_begin(profile, writer.metrics, writer.metric_count, BY_CALLER);
    for (uint32_t function = 0; function < profile->function_count; function++) {
        if (profile->functions[function].in_tree && function != MODEL_FN_PROFILER)
            write_function(&writer, &graph, function);
        job->progress((double)function / profile->function_count);
    }
    call_graph_end(&graph);
    rows_clear(&writer.lines);
    if (!profile->metrics[METRIC_CALLS].available)
        export_notice(job, "calls were not recorded, and callgrind needs a count: each edge has 1");
    return true;
}

const export_format callgrind_format = {
    .name = "callgrind",
    .summary = "for KCachegrind and callgrind_annotate, with every metric",
    .suffixes = {".callgrind"},
    .write = write_callgrind};
