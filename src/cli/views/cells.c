#include "cli/views/cells.h"

#include <string.h>

char *phrase_place(const model *profile, uint32_t function, uint32_t line) {
    const model_function *subject = &profile->functions[function];
    line = line ? line : subject->line;
    if (!subject->file)
        return g_strdup("");
    return line ? g_strdup_printf("%s:%u", subject->file, line) : g_strdup(subject->file);
}

char *phrase_short_place(const model *profile, uint32_t function, uint32_t line) {
    g_autofree char *place = phrase_place(profile, function, line);
    const char *slash = strrchr(place, '/');
    return g_strdup(slash ? slash + 1 : place);
}

char *phrase_near_place(const model *profile, uint32_t function, uint32_t line) {
    g_autofree char *place = phrase_place(profile, function, line);
    g_autofree char *folder = g_strconcat(profile->processes[0].directory, "/", NULL);
    return g_strdup(folder[1] && g_str_has_prefix(place, folder) ? place + strlen(folder) : place);
}

char *phrase_figure(const model_metric *metric, uint64_t value) {
    static char *(*const formats[])(double) = {
        [UNIT_COUNT] = text_count, [UNIT_NANOSECONDS] = text_duration, [UNIT_BYTES] = text_bytes};
    g_autofree char *figure = formats[metric->unit]((double)value);
    return g_strconcat(metric->estimated || metric->distorted ? "~" : "", figure, NULL);
}

char *phrase_function(const model *profile, uint32_t function, uint32_t line) {
    const char *name = profile->functions[function].label;
    g_autofree char *place = phrase_short_place(profile, function, line);
    return *place ? g_strdup_printf("%s (%s)", name, place) : g_strdup(name);
}

char *phrase_count(double count, const char *noun) {
    g_autofree char *digits = text_count(count);
    return g_strconcat(digits, " ", noun, count == 1 ? "" : "s", NULL);
}

void columns_function(text_table *table) {
    table_column(table, "function", COLUMN_TEXT, 0);
    table_column(table, "where", COLUMN_PATH, COLUMN_IF_KNOWN);
}

void cells_function(text_table *table, const model *profile, uint32_t function, uint32_t line) {
    bool known = function != MODEL_NONE;
    g_autofree char *place = known ? phrase_place(profile, function, line) : NULL;
    table_text(table, known ? profile->functions[function].label : "(unknown origin)");
    table_text(table, place);
    table_style(table, STYLE_DIM);
}

void columns_blame(text_table *table) {
    columns_function(table);
    table_column(table, "in", COLUMN_TEXT, COLUMN_IF_KNOWN);
}

void cells_blame(text_table *table, const model *profile, blame at) {
    cells_function(table, profile, at.function, at.line);
    if (at.callee == MODEL_NONE)
        table_blank(table);
    else
        table_text(table, profile->functions[at.callee].name);
}

void columns_cost(text_table *table, const report *request, const char *name,
                  unsigned share_flags) {
    static const column_format formats[] = {
        [UNIT_COUNT] = COLUMN_COUNT, [UNIT_NANOSECONDS] = COLUMN_TIME, [UNIT_BYTES] = COLUMN_BYTES};
    g_autofree char *share = g_strconcat(name, "%", NULL);
    table_column(table, share, COLUMN_SHARE, share_flags);
    table_column(table, name, formats[report_metric(request)->unit], 0);
}

void cells_cost(text_table *table, const report *request, uint32_t function, uint64_t value) {
    cells_cost_in(table, request, report_metric(request), function, value);
}

void cells_cost_in(text_table *table, const report *request, const model_metric *metric,
                   uint32_t function, uint64_t value) {
    const model_function *subject = &request->profile->functions[function];
    bool known = model_measures(subject->measured, request->metric);
    bool estimated = metric->estimated || (metric->distorted && subject->distorted) ||
                     (subject->estimated && metric->unit == UNIT_NANOSECONDS);
    table_number(table, known ? model_share(metric, value) : TABLE_UNAVAILABLE);
    cell_estimate(table, known ? (double)value : TABLE_UNAVAILABLE, estimated);
}

void cell_measured(text_table *table, const model *profile, uint32_t function,
                   model_metric_id metric, uint64_t value) {
    bool known = model_measures(profile->functions[function].measured, metric);
    cell_estimate(table, known ? (double)value : TABLE_UNAVAILABLE,
                  profile->metrics[metric].estimated);
}

void cell_estimate(text_table *table, double value, bool estimated) {
    table_number(table, value);
    table_estimated(table, estimated);
}

void cell_time(text_table *table, const model *profile, double ns) {
    const model_metric *wall = &profile->metrics[METRIC_WALL];
    cell_estimate(table, ns, wall->estimated || wall->distorted);
}

void cell_bar(text_table *table, double share) {
    static const char full[] = "####################";
    int length = share > 0 ? (int)ceil(MIN(share, 1) * (double)strlen(full)) : 0;
    table_textf(table, "%.*s", length, full);
    table_style(table, STYLE_DIM);
}

char *phrase_thread(const model *profile, uint32_t thread) {
    const model_thread *subject = &profile->threads[thread];
    GString *phrase = g_string_new(NULL);
    if (*subject->name)
        g_string_printf(phrase, "thread %s", subject->name);
    else
        g_string_printf(phrase, "thread %u", subject->id);
    if (profile->process_count > 1)
        g_string_append_printf(phrase, " of pid %" G_GUINT64_FORMAT,
                               profile->processes[subject->process].pid);
    return g_string_free(phrase, FALSE);
}

uint64_t thread_total(const model *profile, model_metric_id id, uint32_t root) {
    uint64_t total = profile->metrics[id].node_total[root];
    for (uint32_t child = profile->nodes[root].first_child; child != MODEL_NONE;
         child = profile->nodes[child].next_sibling)
        if (profile->nodes[child].function == MODEL_FN_PROFILER)
            total -= profile->metrics[id].node_total[child];
    return total;
}
