#include "cli/views/view.h"

#include <stdlib.h>

#include "analyze/overview.h"

enum { MOST_FUNCTIONS = 10 };

void report_name_filters(const report *request) {
    g_autofree char *filters = overview_filters(request->profile);
    if (filters)
        terminal_paragraph(request->out, STYLE_PLAIN, "Filters: ", "%s", filters);
}

void report_say_unfiltered(const report *request, const char *figures, unsigned follows) {
    const model_filter *filter = &request->profile->filter;
    const struct {
        const char *name;
        bool is_ignored;
    } aspects[] = {{"thread", filter->thread && !(follows & FOLLOWS_THREAD)},
                   {"region", filter->region},
                   {"function", filter->focus},
                   {"stretch", filter_has_stretch(filter) && !(follows & FOLLOWS_STRETCH)},
                   {"state", filter->states},
                   {"stage", filter->stage}};
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(aspects); i++)
        if (aspects[i].is_ignored)
            g_string_append_printf(names, "%s%s", names->len ? " or " : "", aspects[i].name);
    if (names->len)
        terminal_paragraph(
            request->out, STYLE_DIM,
            "Note: ", "%s are not recorded by %s, so the filter does not narrow them that way.",
            figures, names->str);
}

static void print_table(const report *request, const text_table *table, const char *caption) {
    if (caption)
        report_say(request, "%s", caption);
    if (!table_rows(table)) {
        report_say(request, "Nothing to show.");
        return;
    }
    size_t left_out = table_print(table, request->out, request->limit);
    if (left_out) {
        g_autofree char *count = text_count((double)left_out);
        report_hint(request, "%s more; --limit 0 shows all.", count);
    }
}

int report_sort(const report *request, text_table *table) {
    if (!request->sort || table_sort(table, request->sort))
        return EXIT_SUCCESS;
    g_autofree char *names = table_column_names(table);
    return cli_usage_error("cannot sort by '%s'; this view has: %s", request->sort, names);
}

int report_table(const report *request, text_table *table, const char *caption,
                 const char *column) {
    if (column)
        table_sort(table, column);
    int status = report_sort(request, table);
    if (status == EXIT_SUCCESS)
        print_table(request, table, caption);
    return status;
}

void report_side_table(const report *request, text_table *table, const char *caption,
                       const char *column) {
    if (!table_rows(table))
        return;
    if (column)
        table_sort(table, column);
    fputc('\n', request->out);
    print_table(request, table, caption);
}

static int costlier_first(const void *left, const void *right, void *costs) {
    uint64_t a = ((uint64_t *)costs)[*(const uint32_t *)left];
    uint64_t b = ((uint64_t *)costs)[*(const uint32_t *)right];
    return (a < b) - (a > b);
}

int report_each_function(const report *request, int (*print)(const report *, uint32_t function)) {
    const model *profile = request->profile;
    const char *pattern = request->function;
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t id = 0; id < profile->function_count; id++) {
        const model_function *each = &profile->functions[id];
        if (pattern ? vms__function_matches(pattern, each->name, each->file, each->line)
                    : each->in_tree && each->kind == VMS_KIND_SCRIPT)
            g_array_append_val(found, id);
    }
    if (!found->len && pattern)
        return cli_fail("no function matches '%s'; '--view flat --limit 0' lists them", pattern);
    if (!found->len)
        report_say(request, "No script function was recorded.");
    const model_metric *metric = report_metric(request);
    g_array_sort_with_data(found, costlier_first,
                           pattern ? metric->function_total : metric->function_self);

    guint shown = MIN(found->len, pattern ? MOST_FUNCTIONS : 1);
    for (guint i = 0; i < shown; i++) {
        if (i)
            fputc('\n', request->out);
        int status = print(request, g_array_index(found, uint32_t, i));
        if (status != EXIT_SUCCESS)
            return status;
    }
    if (found->len > shown && pattern)
        report_hint(request, "%u more functions match; FILE:LINE picks one.", found->len - shown);
    else if (found->len > shown)
        report_hint(request, "This is the costliest function; --function PATTERN picks another.");
    return EXIT_SUCCESS;
}
