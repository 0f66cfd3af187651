#include <stdlib.h>
#include <string.h>

#include "cli/duration_option.h"
#include "cli/input.h"
#include "cli/stretch_option.h"
#include "cli/views/catalogue.h"

static report request;
static char *view_name, *limit_text, *time_name, *metric_name, *grouping_name;
static gboolean raw;

#define TEXT G_OPTION_ARG_FILENAME
#define SWITCH G_OPTION_ARG_NONE

static const GOptionEntry options[] = {
    {"view", 'v', 0, TEXT, &view_name, "One of the views below", "NAME"},
    {"sort", 0, 0, TEXT, &request.sort, "Sort by a column, named by its heading", "COLUMN"},
    {"limit", 'n', 0, TEXT, &limit_text, "Show this many rows; 0 shows all", "N"},
    {"time", 0, 0, TEXT, &time_name, "The clock to rank by (wall)", "wall|cpu"},
    {"raw", 0, 0, SWITCH, &raw, "Leave the profiler's own cost in the times", NULL},
    {"metric", 0, 0, TEXT, &metric_name, "Rank by this in place of time", "NAME"},
    {"function", 'f', 0, TEXT, &request.function, "For callers, callees and source", "PATTERN"},
    {"unfold", 0, 0, SWITCH, &request.unfold, "For tree: a row for every frame", NULL},
    {"per-thread", 0, 0, SWITCH, &request.per_thread, "For tree: keep like threads apart", NULL},
    {"by", 0, 0, TEXT, &grouping_name, "For alloc, live and growth", "line|function|type"},
    {"mutable", 0, 0, SWITCH, &request.only_mutable, "For live and growth: mutable objects", NULL},
    {"kind", 0, 0, TEXT, &request.kinds, "For events: kinds, such as call,mark", "LIST"},
    {0}};

static char *list_metrics(void) {
    GString *names = g_string_new(NULL);
    for (model_metric_id id = 0; id < METRIC_COUNT; id++)
        g_string_append_printf(names, "%s%s", id ? ", " : "", model_metric_describe(id)->name);
    return g_string_free(names, FALSE);
}

static char *describe_views(void) {
    GString *text = g_string_new("Views:\n");
    for (const view *const *each = views; *each; each++)
        g_string_append_printf(text, "  %-10s%s\n", (*each)->name, (*each)->summary);
    g_autofree char *metrics = list_metrics();
    g_string_append_printf(text,
                           "\nMetrics: %s\n~ marks an estimate, and n/a what was not measured.\n"
                           "For growth, --from and --to may also name censuses, by id or reason.",
                           metrics);
    return g_string_free(text, FALSE);
}

static const view *choose_view(void) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (const view *const *each = views; *each; each++) {
        if (!view_name || strcmp((*each)->name, view_name) == 0)
            return *each;
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", (*each)->name);
    }
    exit(cli_usage_error("unknown view '%s'; choose from: %s", view_name, names->str));
}

static model_metric_id choose_metric(void) {
    if (time_name && strcmp(time_name, "wall") != 0 && strcmp(time_name, "cpu") != 0)
        exit(cli_usage_error("--time must be wall or cpu, not '%s'", time_name));
    if (time_name && metric_name)
        exit(cli_usage_error("give either --time or --metric"));
    const char *name = metric_name ? metric_name : time_name ? time_name : "wall";
    model_metric_id metric = model_metric_find(name);
    if (metric == METRIC_COUNT)
        exit(cli_usage_error("unknown metric '%s'; choose from: %s", name, list_metrics()));
    if (raw && (metric == METRIC_WALL || metric == METRIC_CPU))
        return metric == METRIC_WALL ? METRIC_RAW_WALL : METRIC_RAW_CPU;
    return metric;
}

static report_grouping choose_grouping(void) {
    static const char *const names[] = {
        [BY_LINE] = "line", [BY_FUNCTION] = "function", [BY_TYPE] = "type"};
    for (report_grouping i = 0; i < G_N_ELEMENTS(names); i++)
        if (!grouping_name || strcmp(grouping_name, names[i]) == 0)
            return i;
    exit(cli_usage_error("--by must be line, function or type, not '%s'", grouping_name));
}

static size_t choose_limit(const view *chosen) {
    guint64 limit = chosen->default_limit;
    if (limit_text && !g_ascii_string_to_unsigned(limit_text, 10, 0, G_MAXUINT32, &limit, NULL))
        exit(cli_usage_error("--limit must be a number of rows, not '%s'", limit_text));
    return limit;
}

/* Warns of options that the view ignores. Otherwise the user could take its figures for the ones
 * that were asked for. */
static void warn_of_ignored_options(const view *chosen) {
    const struct {
        const char *name;
        bool given;
        unsigned flag;
    } narrow[] = {{"--time", time_name, TAKES_METRIC | TAKES_CLOCK},
                  {"--raw", raw, TAKES_METRIC},
                  {"--metric", metric_name, TAKES_METRIC},
                  {"--function", request.function, TAKES_FUNCTION},
                  {"--unfold", request.unfold, TAKES_UNFOLD},
                  {"--per-thread", request.per_thread, TAKES_UNFOLD},
                  {"--by", grouping_name, TAKES_BY},
                  {"--mutable", request.only_mutable, TAKES_MUTABLE},
                  {"--kind", request.kinds, TAKES_KIND}};
    for (size_t i = 0; i < G_N_ELEMENTS(narrow); i++) {
        if (!narrow[i].given || (chosen->takes & narrow[i].flag))
            continue;
        g_autoptr(GString) takers = g_string_new(NULL);
        for (const view *const *each = views; *each; each++)
            if ((*each)->takes & narrow[i].flag)
                g_string_append_printf(takers, "%s%s", takers->len ? ", " : "", (*each)->name);
        cli_warn("the %s view ignores %s, which is for: %s", chosen->name, narrow[i].name,
                 takers->str);
    }
}

/* A bare number is the id of a census, so only a time with its unit is left to the filter. */
static char *take_census(char **text) {
    uint64_t ns;
    bool is_time =
        *text && duration_parse(*text, &ns) && g_ascii_isalpha((*text)[strlen(*text) - 1]);
    return is_time || stretch_is_clock_time(*text) ? NULL : g_steal_pointer(text);
}

static void take_span(const view *chosen) {
    if (chosen->takes & TAKES_CENSUSES) {
        request.from = take_census(&input_from);
        request.to = take_census(&input_to);
    } else if (chosen->takes & TAKES_MOMENTS) {
        request.from = g_steal_pointer(&input_from);
        request.to = g_steal_pointer(&input_to);
    }
}

static int run(char **arguments) {
    g_autofree char *epilogue = describe_views();
    g_auto(GStrv) files = cli_parse(arguments, &(cli_syntax){.options = options,
                                                             .more_options = input_filter_options,
                                                             .min_operands = 1,
                                                             .max_operands = 1,
                                                             .epilogue = epilogue});
    const view *chosen = choose_view();
    request.out = stdout;
    model_metric_id metric = choose_metric();
    bool takes_clock = time_name && (chosen->takes & TAKES_CLOCK);
    request.metric = (chosen->takes & TAKES_METRIC) || takes_clock ? metric : METRIC_WALL;
    request.metric_is_chosen =
        takes_clock || ((chosen->takes & TAKES_METRIC) && (time_name || metric_name || raw));
    take_span(chosen);
    request.grouping = choose_grouping();
    request.limit = choose_limit(chosen);
    warn_of_ignored_options(chosen);
    input_filter.hide_service = !chosen->shows_service;
    g_autoptr(model) profile = input_load(files[0]);
    request.profile = profile;
    return profile ? view_show(chosen, &request) : EXIT_BAD_INPUT;
}

const cli_command report_command = {"report", "FILE|FOLDER [--view NAME] [OPTION...]",
                                    "Show a profile in the terminal", run};
