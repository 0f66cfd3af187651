#include "cli/views/view.h"

#include <stdlib.h>

#include "analyze/overview.h"
#include "cli/views/states.h"

enum { MOST_FUNCTIONS = 10 };

/* Each row names a `const view NAME_view`. */
// clang-format off
#define VIEWS(ROW) \
    ROW(summary) ROW(findings) \
    ROW(flat) ROW(tree) ROW(callers) ROW(callees) ROW(source) ROW(threads) ROW(timeline) \
    ROW(regions) ROW(tasks) ROW(states) ROW(native) ROW(phases) ROW(locks) ROW(events) \
    ROW(alloc) ROW(live) ROW(growth) ROW(holders) ROW(frees) ROW(gc) \
    ROW(jit) ROW(tiers) ROW(deopts) ROW(types) ROW(counters)
// clang-format on

#define DECLARE(name) extern const view name##_view;
#define ADDRESS(name) &name##_view,
VIEWS(DECLARE)
const view *const views[] = {VIEWS(ADDRESS) NULL};

static void explain_missing(const report *request, const char *subject, vms_features needs) {
    const model *profile = request->profile;
    vms_features supported = 0;
    for (uint32_t i = 0; i < profile->process_count; i++)
        supported |= profile->processes[i].supported;
    vms_features possible = needs & supported & ~profile->features;
    char names[80];
    if (profile->filter.states && (needs & profile->features))
        report_say(request, "Unavailable: --state leaves no %s.", subject);
    else if (possible)
        report_say(request, "This profile has no %s. Record it with: vmscope run --record %s",
                   subject, model_feature_name(possible & -possible));
    else if (needs && supported && !(needs & supported))
        report_say(request, "Unavailable: %s needs --record %s, and %s can record only %s.",
                   subject, model_feature_name(needs & -needs), profile->processes[0].runtime,
                   vms_features_text(supported, names, sizeof names));
    else
        report_say(request, "Unavailable: this profile has no %s.", subject);
}

static void print_caveats(const report *request, vms_features topics) {
    const model *profile = request->profile;
    for (const model_note *note = profile->notes; note < profile->notes + profile->note_count;
         note++) {
        bool is_on_stretch = !note->topic && filter_has_stretch(&profile->filter);
        if (topics != VMS_RECORD_ALL && !(note->topic & topics) && !is_on_stretch)
            continue;
        terminal_paragraph(request->out, note->is_error ? STYLE_BAD : STYLE_DIM,
                           note->is_error ? "Error: " : "Note: ", "%s", note->text);
    }
    for (uint32_t i = 0; i < profile->loss_count; i++) {
        g_autofree char *count = text_count((double)profile->losses[i].count);
        terminal_paragraph(request->out, STYLE_BAD, "Lost: ", "%s %s", count,
                           profile->losses[i].what);
    }
}

static void warn_of_distortion(const view *chosen, const report *request) {
    bool takes_metric = chosen->takes & TAKES_METRIC;
    if (!request->profile->metrics[METRIC_WALL].distorted || !(chosen->shows_times || takes_metric))
        return;
    if (chosen->shows_times || report_metric(request)->distorted || request->metric == METRIC_CALLS)
        terminal_paragraph(request->out, STYLE_BAD, "Distorted: ",
                           "This runtime's call hooks change its times, so counts of calls rank "
                           "the code. For true times, record without calls.");
}

static void say_how_to_count_calls(const view *chosen, const report *request) {
    const model *profile = request->profile;
    bool has_calls_column = chosen->needs_metric || chosen == views[0];
    if (!has_calls_column || (profile->features & VMS_RECORD_CALLS) ||
        (chosen->needs_metric && report_metric(request)->unit != UNIT_NANOSECONDS))
        return;
    for (uint32_t i = 0; i < profile->process_count; i++)
        if (profile->processes[i].supported & VMS_RECORD_CALLS) {
            report_hint(request, "For exact counts of calls, add --record calls.");
            return;
        }
}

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

/* The summary has its own places for both. */
static void say_what_is_left_out(const view *chosen, const report *request) {
    if (chosen == views[0])
        return;
    bool has_times = chosen->shows_times || (chosen->needs & VMS_RECORD_LOCKS) ||
                     (chosen->needs_metric && report_metric(request)->unit == UNIT_NANOSECONDS);
    g_autofree char *idleness = has_times ? phrase_idleness(request->profile) : NULL;
    if (idleness)
        terminal_paragraph(request->out, STYLE_DIM, "Idle: ", "%s", idleness);
    report_name_filters(request);
}

int view_show(const view *chosen, const report *asked) {
    report adjusted = *asked;
    const report *request = &adjusted;
    if (!asked->metric_is_chosen && report_metric(asked)->distorted &&
        asked->profile->metrics[METRIC_CALLS].available)
        adjusted.metric = METRIC_CALLS;
    vms_features topics = chosen->topics | chosen->needs;
    int status = EXIT_SUCCESS;
    if (chosen->needs && !(chosen->needs & request->profile->features)) {
        g_autofree char *subject = g_strconcat(chosen->name, " data", NULL);
        explain_missing(request, subject, chosen->needs);
    } else if (chosen->needs_metric && !report_metric(request)->available) {
        explain_missing(request, report_metric(request)->title,
                        model_metric_feature(request->metric));
    } else {
        status = chosen->print(request);
        if (status == EXIT_SUCCESS) {
            warn_of_distortion(chosen, request);
            say_how_to_count_calls(chosen, request);
        }
    }
    if (chosen->needs_metric)
        topics |=
            report_metric(request)->unit == UNIT_NANOSECONDS
                ? VMS_RECORD_CALLS | VMS_RECORD_SAMPLES | model_metric_feature(request->metric)
                : model_metric_feature(request->metric);
    if (status == EXIT_SUCCESS) {
        if (chosen->print_more)
            chosen->print_more(request);
        say_what_is_left_out(chosen, request);
        if (chosen->unfiltered)
            report_say_unfiltered(request, chosen->unfiltered, chosen->follows);
        print_caveats(request, topics);
    }
    return status;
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
