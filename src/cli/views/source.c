#include <stdlib.h>
#include <string.h>

#include "analyze/libraries.h"
#include "cli/views/cells.h"
#include "read/source_file.h"

enum { CONTEXT_LINES = 3, LONGEST_LINE = 400 };

enum { SELF, TOTAL, NATIVE, AWAIT, SAMPLES, ALLOCATED, OBJECTS, LIVE, DEOPTS, ABORTS, SUM_COUNT };

static const struct {
    const char *name;
    column_format format;
    unsigned flags;
    model_metric_id metric;
} columns[SUM_COUNT] = {[SELF] = {"self", COLUMN_TIME, 0, METRIC_WALL},
                        [TOTAL] = {"total", COLUMN_TIME, 0, METRIC_WALL},
                        [NATIVE] = {"native", COLUMN_TIME, COLUMN_OPTIONAL, METRIC_CPU},
                        [AWAIT] = {"await", COLUMN_TIME, 0, METRIC_AWAIT},
                        [SAMPLES] = {"samples", COLUMN_COUNT, COLUMN_OPTIONAL, METRIC_SAMPLES},
                        [ALLOCATED] = {"allocated", COLUMN_BYTES, 0, METRIC_ALLOC_BYTES},
                        [OBJECTS] = {"objects", COLUMN_COUNT, COLUMN_OPTIONAL, METRIC_ALLOCS},
                        [LIVE] = {"live", COLUMN_BYTES, COLUMN_OPTIONAL, METRIC_LIVE_BYTES},
                        [DEOPTS] = {"deopts", COLUMN_COUNT, 0, METRIC_DEOPTS},
                        [ABORTS] = {"aborts", COLUMN_COUNT, COLUMN_OPTIONAL, METRIC_DEOPTS}};

static void add(subtotals *lines, uint32_t line, int sum, uint64_t amount) {
    if (amount && amount != MODEL_UNKNOWN)
        subtotals_at(lines, (subtotal_key){.line = line})->sums[sum] += (double)amount;
}

/* The metric to show for lines, which have corrected times and no raw ones. */
static model_metric_id clock_of(const report *request) {
    bool is_cpu = request->metric == METRIC_CPU || request->metric == METRIC_RAW_CPU;
    return is_cpu ? METRIC_CPU : METRIC_WALL;
}

static subtotals costs_by_line(const report *request, uint32_t function) {
    const model *profile = request->profile;
    subtotals lines = subtotals_new();
    for (uint32_t i = 0; i < profile->line_count; i++) {
        const model_line *each = &profile->lines[i];
        if (each->function != function)
            continue;
        const model_line_time *time = clock_of(request) == METRIC_CPU ? &each->cpu : &each->wall;
        add(&lines, each->line, SELF, time->self_ns);
        add(&lines, each->line, TOTAL, time->total_ns);
        add(&lines, each->line, AWAIT, each->await.total_ns);
        add(&lines, each->line, SAMPLES, each->samples);
    }
    g_auto(subtotals) libraries = libraries_by_line(profile, function);
    EACH_SUBTOTAL(row, &libraries)
        add(&lines, row->key.line, NATIVE, (uint64_t)row->sums[0]);
    for (uint32_t i = 0; i < profile->allocation_count; i++) {
        const model_allocation *each = &profile->allocations[i];
        if (each->function != function)
            continue;
        add(&lines, each->line, ALLOCATED, each->bytes);
        add(&lines, each->line, OBJECTS, each->count);
    }
    for (uint32_t i = 0; i < profile->live_count; i++) {
        const model_live *each = &profile->live[i];
        if (each->function == function && profile->censuses[each->census].in_metrics)
            add(&lines, each->line, LIVE, each->bytes);
    }
    for (uint32_t i = 0; i < profile->jit_event_count; i++) {
        const model_jit_event *each = &profile->jit_events[i];
        bool is_deopt = each->kind == VMS_JIT_DEOPT_ONE || each->kind == VMS_JIT_DEOPT_ALL;
        if (each->function == function && (is_deopt || each->kind == VMS_JIT_ABORT))
            add(&lines, each->line, is_deopt ? DEOPTS : ABORTS, each->count);
    }
    return lines;
}

/* NULL unless the file can be taken for the one that ran. */
static char **lines_of(const source_file *file) {
    if (!file->text)
        return NULL;
    const char *line_end = strchr(file->text, '\n') ? "\n" : "\r";
    return g_strsplit(g_strchomp(file->text), line_end, -1);
}

static bool has_share(int sum) { return sum == SELF || sum == TOTAL; }

static void add_row(text_table *table, const report *request, uint32_t line, const subtotal *costs,
                    const char *source) {
    const model_metric *metrics = request->profile->metrics;
    for (int i = 0; i < SUM_COUNT; i++) {
        double cost = costs ? costs->sums[i] : 0;
        const model_metric *metric = &metrics[has_share(i) ? clock_of(request) : columns[i].metric];
        if (has_share(i) && cost > 0)
            table_number(table, MIN(1, share_of(cost, (double)metric->sum)));
        else if (has_share(i))
            table_blank(table);
        if (cost > 0)
            cell_estimate(table, cost, metric->estimated || metric->distorted);
        else
            table_blank(table);
    }
    if (line)
        table_number(table, line);
    else
        table_text(table, "...");
    g_autofree char *start = g_strndup(source, LONGEST_LINE);
    g_autoptr(GString) text = g_string_new(g_strchomp(start));
    g_string_replace(text, "\t", "    ", 0);
    table_textf(table, "%s%s", text->str, strlen(source) > LONGEST_LINE ? "..." : "");
    table_style(table, costs ? STYLE_PLAIN : STYLE_DIM);
}

static int earlier_first(const void *left, const void *right, void *unused G_GNUC_UNUSED) {
    uint32_t a = (*(subtotal *const *)left)->key.line, b = (*(subtotal *const *)right)->key.line;
    return (a > b) - (a < b);
}

/* Adds the function's first line and each line with a cost, among their neighbours. */
static void add_rows(text_table *table, const report *request, subtotals *lines,
                     uint32_t first_line, char **source) {
    uint64_t length = source ? g_strv_length(source) : 0, done = 0;
    subtotals_order(lines, earlier_first, NULL);
    for (guint i = first_line ? 0 : 1; i <= lines->rows->len; i++) {
        uint64_t centre = i ? ((subtotal *)lines->rows->pdata[i - 1])->key.line : first_line;
        if (!centre)
            continue;
        uint64_t context = centre <= length ? CONTEXT_LINES : 0;
        uint64_t from = MAX(i ? centre - MIN(centre, context) : centre, done + 1);
        uint64_t to = context ? MIN(centre + context, length) : centre;
        if (done && from > done + 1 && length)
            add_row(table, request, 0, NULL, "");
        for (uint64_t line = from; line <= to; done = line++)
            add_row(table, request, line, subtotals_find(lines, (subtotal_key){.line = line}),
                    line <= length ? source[line - 1] : "");
    }
    const subtotal *rest = subtotals_find(lines, (subtotal_key){0});
    if (rest)
        add_row(table, request, 0, rest, "(no line)");
}

static int print_function(const report *request, uint32_t function) {
    const model *profile = request->profile;
    const model_function *subject = &profile->functions[function];
    g_autofree char *place = phrase_place(profile, function, 0);
    g_auto(subtotals) lines = costs_by_line(request, function);
    g_auto(source_file) file = source_file_read(profile, subject->path);
    g_auto(GStrv) source = lines_of(&file);

    g_autoptr(text_table) table = table_new();
    for (int i = 0; i < SUM_COUNT; i++) {
        if (has_share(i))
            table_column(table, i == SELF ? "self%" : "total%", COLUMN_SHARE,
                         COLUMN_IF_KNOWN | (i == TOTAL ? COLUMN_OPTIONAL : 0));
        table_column(table, columns[i].name, columns[i].format, columns[i].flags | COLUMN_IF_KNOWN);
    }
    table_column(table, "line", COLUMN_ID, 0);
    table_column(table, "source", COLUMN_TEXT, COLUMN_IF_KNOWN | COLUMN_WIDE);
    if (lines.rows->len)
        add_rows(table, request, &lines, subject->line, source);
    g_autofree char *caption =
        g_strdup_printf("Lines of %s%s%s%s.", subject->name, *place ? ", at " : "", place,
                        clock_of(request) == METRIC_CPU ? ", in CPU time" : "");
    int status = report_table(request, table, caption, NULL);
    if (status == EXIT_SUCCESS && file.verdict == SOURCE_UNREADABLE && subject->file)
        report_hint(request, "The source cannot be read from %s.",
                    subject->path ? subject->path : subject->file);
    if (status == EXIT_SUCCESS && file.verdict == SOURCE_NEWER)
        report_hint(request, "The file changed after the run, so lines may have moved.");
    if (status == EXIT_SUCCESS && file.verdict == SOURCE_CHANGED)
        report_hint(request, "%s has changed since the program started, so its text is not shown.",
                    subject->path);
    if (status == EXIT_SUCCESS && !profile->has_lines)
        report_hint(request, "%s",
                    profile->features & VMS_RECORD_SAMPLES
                        ? "This profile has no total or CPU time by line."
                        : "Time by line needs: vmscope run --record samples");
    return status;
}

static int print(const report *request) { return report_each_function(request, print_function); }

const view source_view = {"source",
                          "The lines of --function, with their costs",
                          print,
                          200,
                          .topics = VMS_RECORD_SAMPLES,
                          .shows_times = true,
                          .takes = TAKES_FUNCTION | TAKES_CLOCK};
