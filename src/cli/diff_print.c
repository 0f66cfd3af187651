#include "cli/diff_print.h"

#include "cli/views/cells.h"

enum { MOST_FAILURES_NAMED = 10 };

static const model_metric *metric_of(const diff_result *result) {
    return model_metric_describe(result->metric);
}

static bool is_distorted(const diff_result *result) {
    return result->old_profile->metrics[result->metric].distorted ||
           result->new_profile->metrics[result->metric].distorted;
}

static bool is_estimated(const diff_result *result, const diff_row *row) {
    bool timed = metric_of(result)->unit == UNIT_NANOSECONDS;
    return is_distorted(result) || result->old_profile->metrics[result->metric].estimated ||
           result->new_profile->metrics[result->metric].estimated ||
           (timed && row != &result->whole && diff_function(result, row)->estimated);
}

static char *figure_text(const diff_result *result, double value) {
    model_unit unit = metric_of(result)->unit;
    if (unit == UNIT_COUNT)
        return text_count(value);
    return unit == UNIT_BYTES ? text_bytes(value) : text_duration(value);
}

/* The change without the drift as a percentage, or NAN where that would add nothing. */
static double net_percent(const diff_row *row) {
    double drifted = fabs(row->new_self - row->old_self - row->net_change);
    bool differs = row->significant && row->old_self > 0 && drifted >= 0.01 * row->old_self;
    return differs ? 100 * row->net_change / row->old_self : NAN;
}

/* "from 1.00 s to 1.20 s (+20.0%)" */
static char *change_text(const diff_result *result, const diff_row *row) {
    g_autofree char *old = figure_text(result, row->old_self);
    g_autofree char *new = figure_text(result, row->new_self);
    const char *about = is_estimated(result, row) ? "~" : "";
    GString *text = g_string_new(NULL);
    g_string_printf(text, "from %s%s to %s%s", about, old, about, new);
    if (row->old_self > 0)
        g_string_append_printf(text, " (%+.1f%%)", 100 * (row->new_self / row->old_self - 1));
    if (!isnan(net_percent(row)))
        g_string_append_printf(text, ", or %+.1f%% without drift", net_percent(row));
    return g_string_free(text, FALSE);
}

static char *place_text(const diff_result *result, const diff_row *row) {
    if (row->pair.new_function != MODEL_NONE)
        return phrase_place(result->new_profile, row->pair.new_function, 0);
    return phrase_place(result->old_profile, row->pair.old_function, 0);
}

static text_table *new_table(const diff_result *result) {
    static const column_format formats[] = {
        [UNIT_COUNT] = COLUMN_COUNT, [UNIT_NANOSECONDS] = COLUMN_TIME, [UNIT_BYTES] = COLUMN_BYTES};
    column_format format = formats[metric_of(result)->unit];
    text_table *table = table_new();
    table_column(table, "change", format, COLUMN_SIGNED);
    table_column(table, "percent", COLUMN_SHARE, COLUMN_SIGNED);
    table_column(table, "old", format, 0);
    table_column(table, "new", format, 0);
    table_column(table, "noise", format, COLUMN_IF_KNOWN | COLUMN_OPTIONAL);
    table_column(table, "function", COLUMN_TEXT, 0);
    table_column(table, "where", COLUMN_PATH, 0);
    table_column(table, "note", COLUMN_TEXT, COLUMN_IF_KNOWN);
    return table;
}

static void add_note(text_table *table, const diff_result *result, const diff_row *row) {
    if (!row->significant) {
        table_text(table, "within noise");
    } else if (row->pair.old_function == MODEL_NONE || row->pair.new_function == MODEL_NONE) {
        table_text(table, row->pair.old_function == MODEL_NONE ? "new" : "gone");
    } else if (!isnan(net_percent(row))) {
        table_textf(table, "%+.1f%% without drift", net_percent(row));
    } else {
        const model_function *old = &result->old_profile->functions[row->pair.old_function];
        if (!g_str_equal(old->name, diff_function(result, row)->name))
            table_textf(table, "was %s", old->label);
        else if (old->line != diff_function(result, row)->line)
            table_textf(table, "was at line %u", old->line);
        else
            table_blank(table);
    }
}

static void add_row(text_table *table, const diff_result *result, const diff_row *row) {
    double change = row->new_self - row->old_self;
    table_number(table, change);
    table_estimated(table, is_estimated(result, row));
    table_style(table, !row->significant     ? STYLE_DIM
                       : row->net_change > 0 ? STYLE_BAD
                                             : STYLE_GOOD);
    if (row->old_self > 0)
        table_number(table, change / row->old_self);
    else
        table_blank(table);
    table_number(table, row->old_self);
    table_number(table, row->new_self);
    if (row->noise > 0)
        table_number(table, row->noise);
    else
        table_blank(table);
    const model_function *function = diff_function(result, row);
    g_autofree char *place = place_text(result, row);
    table_text(table, function->label);
    table_text(table, place);
    add_note(table, result, row);
}

typedef struct row_listing {
    text_table *table;
    size_t changed;
    size_t wanted;
} row_listing;

static row_listing list_rows(const diff_result *result, const diff_row *rows, uint32_t count,
                             bool all, size_t limit) {
    row_listing list = {.table = new_table(result)};
    for (uint32_t i = 0; i < count; i++) {
        if (rows[i].new_self == rows[i].old_self && !rows[i].significant)
            continue;
        list.changed++;
        if ((all || rows[i].significant) && (++list.wanted <= limit || !limit))
            add_row(list.table, result, &rows[i]);
    }
    return list;
}

static void print_listing(const row_listing *list, const char *caption) {
    if (list->wanted && caption)
        terminal_paragraph(stdout, STYLE_PLAIN, "", "%s", caption);
    if (list->wanted)
        table_print(list->table, stdout, 0);
    if (list->wanted > table_rows(list->table))
        terminal_paragraph(stdout, STYLE_DIM, "", "%zu more changed; --limit 0 shows all.",
                           list->wanted - table_rows(list->table));
}

static void print_heading(const diff_result *result) {
    g_autofree char *whole = change_text(result, &result->whole);
    const char *title = metric_of(result)->title;
    bool by_chance = !result->whole.significant && result->whole.new_self != result->whole.old_self;
    terminal_paragraph(stdout, STYLE_BOLD, "", "%c%s%s: %s%s", g_ascii_toupper(*title), title + 1,
                       is_distorted(result) ? " (distorted)" : "", whole,
                       by_chance ? ", within noise" : "");
}

bool diff_print(const diff_result *result, bool all, size_t limit) {
    row_listing totals = list_rows(result, result->totals, result->total_count, all, limit);
    row_listing selves = list_rows(result, result->rows, result->row_count, all, limit);
    bool has_news = totals.wanted || selves.wanted || result->whole.significant;
    if (has_news) {
        print_heading(result);
        print_listing(&totals, "Your code, with its callees:");
        print_listing(&selves, totals.wanted ? "All code, by itself:" : NULL);
    }
    if (has_news && selves.changed > selves.wanted)
        terminal_paragraph(stdout, STYLE_DIM, "", "%zu more moved within noise; --all shows them.",
                           selves.changed - selves.wanted);
    table_free(totals.table);
    table_free(selves.table);
    return has_news;
}

static void name_failure(const diff_result *result, const diff_row *row, double limit,
                         const char *scope) {
    const model_function *function = row == &result->whole ? NULL : diff_function(result, row);
    g_autofree char *change = change_text(result, row);
    g_autofree char *place = function ? place_text(result, row) : g_strdup("");
    cli_fail("over the limit of %g%%: %s%s of %s%s%s went %s", 100 * limit, scope,
             metric_of(result)->title, function ? function->label : "the whole program",
             *place ? " at " : "", place, change);
}

bool diff_print_gate(const diff_result *result, double limit) {
    size_t failures = 0;
    for (uint32_t i = 0; i < result->total_count; i++)
        if (diff_total_exceeds(result, &result->totals[i], limit) &&
            ++failures <= MOST_FAILURES_NAMED)
            name_failure(result, &result->totals[i], limit, "total ");
    for (const diff_row *row = result->rows; row < result->rows + result->row_count; row++)
        if (diff_exceeds(result, row, limit) && ++failures <= MOST_FAILURES_NAMED)
            name_failure(result, row, limit, "");
    if (failures > MOST_FAILURES_NAMED)
        cli_fail("and so did %zu more functions", failures - MOST_FAILURES_NAMED);
    bool whole_fails = diff_exceeds(result, &result->whole, limit);
    if (whole_fails)
        name_failure(result, &result->whole, limit, "");
    return !failures && !whole_fails;
}
