#include <stdlib.h>
#include <string.h>

#include "analyze/subtotals.h"
#include "cli/views/cells.h"
#include "read/source_file.h"

enum { CONTEXT_LINES = 3, LONGEST_LINE = 400 };

enum { TIME, SAMPLES, ALLOCATED, OBJECTS, LIVE, DEOPTS, ABORTS, SUM_COUNT };

static const struct {
    const char *name;
    column_format format;
    unsigned flags;
} columns[SUM_COUNT] = {[TIME] = {"self", COLUMN_TIME, 0},
                        [SAMPLES] = {"samples", COLUMN_COUNT, COLUMN_OPTIONAL},
                        [ALLOCATED] = {"allocated", COLUMN_BYTES, 0},
                        [OBJECTS] = {"objects", COLUMN_COUNT, COLUMN_OPTIONAL},
                        [LIVE] = {"live", COLUMN_BYTES, COLUMN_OPTIONAL},
                        [DEOPTS] = {"deopts", COLUMN_COUNT, 0},
                        [ABORTS] = {"aborts", COLUMN_COUNT, COLUMN_OPTIONAL}};

static void add(subtotals *lines, uint32_t line, int sum, uint64_t amount) {
    if (line && amount)
        subtotals_at(lines, (subtotal_key){.line = line})->sums[sum] += (double)amount;
}

static subtotals costs_by_line(const model *profile, uint32_t function) {
    subtotals lines = subtotals_new();
    for (uint32_t i = 0; i < profile->line_count; i++) {
        const model_line *each = &profile->lines[i];
        uint32_t line = each->function == function ? each->line : 0;
        add(&lines, line, TIME, each->wall.self_ns);
        add(&lines, line, SAMPLES, each->samples);
    }
    for (uint32_t i = 0; i < profile->allocation_count; i++) {
        const model_allocation *each = &profile->allocations[i];
        uint32_t line = each->function == function ? each->line : 0;
        add(&lines, line, ALLOCATED, each->bytes);
        add(&lines, line, OBJECTS, each->count);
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

static void add_row(text_table *table, const model *profile, uint32_t line, const subtotal *costs,
                    const char *source) {
    if (costs && costs->sums[TIME] > 0)
        table_number(table, model_share(&profile->metrics[METRIC_WALL], costs->sums[TIME]));
    else
        table_blank(table);
    for (int i = 0; i < SUM_COUNT; i++) {
        bool of_memory = i == ALLOCATED || i == OBJECTS || i == LIVE;
        if (costs && costs->sums[i] > 0)
            cell_estimate(table, costs->sums[i],
                          of_memory && profile->metrics[METRIC_ALLOCS].estimated);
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
static void add_rows(text_table *table, const model *profile, subtotals *lines, uint32_t first_line,
                     char **source) {
    uint64_t length = source ? g_strv_length(source) : 0, done = 0;
    subtotals_order(lines, earlier_first, NULL);
    for (guint i = first_line ? 0 : 1; i <= lines->rows->len; i++) {
        uint64_t centre = i ? ((subtotal *)lines->rows->pdata[i - 1])->key.line : first_line;
        uint64_t context = centre <= length ? CONTEXT_LINES : 0;
        uint64_t from = MAX(i ? centre - MIN(centre, context) : centre, done + 1);
        uint64_t to = context ? MIN(centre + context, length) : centre;
        if (done && from > done + 1 && length)
            add_row(table, profile, 0, NULL, "");
        for (uint64_t line = from; line <= to; done = line++)
            add_row(table, profile, line, subtotals_find(lines, (subtotal_key){.line = line}),
                    line <= length ? source[line - 1] : "");
    }
}

static int print_function(const report *request, uint32_t function) {
    const model *profile = request->profile;
    const model_function *subject = &profile->functions[function];
    g_autofree char *place = phrase_place(profile, function, 0);
    g_auto(subtotals) lines = costs_by_line(profile, function);
    g_auto(source_file) file = source_file_read(profile, subject->path);
    g_auto(GStrv) source = lines_of(&file);

    g_autoptr(text_table) table = table_new();
    table_column(table, "self%", COLUMN_SHARE, COLUMN_IF_KNOWN);
    for (int i = 0; i < SUM_COUNT; i++)
        table_column(table, columns[i].name, columns[i].format, columns[i].flags | COLUMN_IF_KNOWN);
    table_column(table, "line", COLUMN_ID, 0);
    table_column(table, "source", COLUMN_TEXT, COLUMN_IF_KNOWN | COLUMN_WIDE);
    if (lines.rows->len)
        add_rows(table, profile, &lines, subject->line, source);
    g_autofree char *caption =
        g_strdup_printf("Lines of %s%s%s.", subject->name, *place ? ", at " : "", place);
    int status = report_table(request, table, caption, NULL);
    if (status == EXIT_SUCCESS && file.verdict == SOURCE_UNREADABLE && subject->file)
        report_hint(request, "The source cannot be read from %s.",
                    subject->path ? subject->path : subject->file);
    if (status == EXIT_SUCCESS && file.verdict == SOURCE_NEWER)
        report_hint(request, "The file changed after the run, so lines may have moved.");
    if (status == EXIT_SUCCESS && file.verdict == SOURCE_CHANGED)
        report_hint(request, "%s has changed since the program started, so its text is not shown.",
                    subject->path);
    if (status == EXIT_SUCCESS && !(profile->features & VMS_RECORD_SAMPLES))
        report_hint(request, "Time by line needs: vmscope run --record samples");
    return status;
}

static int print(const report *request) { return report_each_function(request, print_function); }

const view source_view = {"source",
                          "The lines of --function, with their costs",
                          print,
                          200,
                          .topics = VMS_RECORD_SAMPLES,
                          .takes = TAKES_FUNCTION};
