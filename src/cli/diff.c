#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyze/diff_unlike.h"
#include "analyze/overview.h"
#include "cli/command.h"
#include "cli/diff_print.h"
#include "cli/input.h"
#include "cli/metric_option.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/rotation/recovery.h"
#include "cli/stretch_option.h"
#include "cli/terminal.h"
#include "html/html.h"

static char **metric_names;
static char **gate_texts;
static char *drift_text;
static char *html_name;
static char *baseline;
static int row_limit = 20;
static gboolean show_all;
static gboolean per_run;

static const GOptionEntry options[] = {
    {"metric", 'm', 0, G_OPTION_ARG_FILENAME_ARRAY, &metric_names,
     "Compare only this metric; may repeat", "NAME"},
    {"fail-over", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &gate_texts,
     "Exit with 1 on growth past this; may repeat", "METRIC=PERCENT"},
    {"all", 0, 0, G_OPTION_ARG_NONE, &show_all, "Show changes within noise too", NULL},
    {"limit", 'n', 0, G_OPTION_ARG_INT, &row_limit, "Rows for each metric (20); 0 for all", "N"},
    {"drift", 0, 0, G_OPTION_ARG_FILENAME, &drift_text,
     "The most that the machine's speed may differ (30)", "PERCENT"},
    {"per-run", 0, 0, G_OPTION_ARG_NONE, &per_run, "Compare the means of merged runs", NULL},
    {"baseline", 0, 0, G_OPTION_ARG_FILENAME, &baseline,
     "For one folder: when the older stretch starts", "TIME"},
    {"html", 0, 0, G_OPTION_ARG_FILENAME, &html_name, "Also write a differential flame graph",
     "OUT.html"},
    {0}};

static const model_metric_id usual_metrics[] = {
    METRIC_WALL,        METRIC_CPU,        METRIC_CALLS,     METRIC_ALLOCS,
    METRIC_ALLOC_BYTES, METRIC_LIVE_BYTES, METRIC_LOCK_TIME, METRIC_DEOPTS};

typedef struct diff_plan {
    model_metric_id metrics[METRIC_COUNT]; /* In the order shown. */
    size_t metric_count;
    bool gated[METRIC_COUNT];
    double limits[METRIC_COUNT];
    diff_options options;
} diff_plan;

static void plan_metric(diff_plan *plan, model_metric_id metric) {
    for (size_t i = 0; i < plan->metric_count; i++)
        if (plan->metrics[i] == metric)
            return;
    plan->metrics[plan->metric_count++] = metric;
}

static bool parse_percent(const char *text, double *fraction) {
    char *end;
    *fraction = g_ascii_strtod(text, &end) / 100;
    return end != text && isfinite(*fraction) && *fraction >= 0 && (!*end || g_str_equal(end, "%"));
}

static bool plan_gate(diff_plan *plan, const char *text) {
    const char *equals = strchr(text, '=');
    double limit;
    if (!equals || !parse_percent(equals + 1, &limit)) {
        cli_usage_error("--fail-over takes METRIC=PERCENT, such as cpu=10, and not '%s'", text);
        return false;
    }
    g_autofree char *name = g_strndup(text, (gsize)(equals - text));
    model_metric_id metric;
    if (!metric_parse(name, &metric))
        return false;
    plan_metric(plan, metric);
    plan->limits[metric] = plan->gated[metric] ? MIN(limit, plan->limits[metric]) : limit;
    plan->gated[metric] = true;
    return true;
}

static int plan_from_options(diff_plan *plan) {
    plan->options = (diff_options){.max_drift = DIFF_DEFAULT_DRIFT, .per_run = per_run};
    if (drift_text && !parse_percent(drift_text, &plan->options.max_drift))
        return cli_usage_error("--drift takes a percentage, and not '%s'", drift_text);
    if (row_limit < 0)
        return cli_usage_error("--limit cannot be negative");
    for (char **text = gate_texts; text && *text; text++)
        if (!plan_gate(plan, *text))
            return EXIT_USAGE;
    for (char **name = metric_names; name && *name; name++) {
        model_metric_id metric;
        if (!metric_parse(*name, &metric))
            return EXIT_USAGE;
        plan_metric(plan, metric);
    }
    return EXIT_SUCCESS;
}

static const char *distorted_path(const model *old, const model *new, model_metric_id metric) {
    return old->metrics[metric].distorted   ? old->path
           : new->metrics[metric].distorted ? new->path
                                            : NULL;
}

/* Whether the two profiles can be compared against a limit. Call hooks change a time far more than
 * any limit allows, so both must have been recorded in the same way. */
static bool can_gate(const diff_plan *plan, const model *old, const model *new,
                     model_metric_id metric) {
    if (!plan->gated[metric] || old->metrics[metric].distorted == new->metrics[metric].distorted)
        return true;
    cli_fail("cannot gate on %s, which call hooks distorted in %s alone; record both without calls",
             old->metrics[metric].title, distorted_path(old, new, metric));
    return false;
}

/* A metric that the user named must be in both profiles, because a limit on one that was not
 * recorded would always pass. */
static bool complete_plan(diff_plan *plan, const model *old, const model *new) {
    for (size_t i = 0; i < plan->metric_count; i++)
        if (!metric_require(old, plan->metrics[i]) || !metric_require(new, plan->metrics[i]) ||
            !can_gate(plan, old, new, plan->metrics[i]))
            return false;
    for (size_t i = 0; !metric_names && i < G_N_ELEMENTS(usual_metrics); i++) {
        const model_metric *before = &old->metrics[usual_metrics[i]];
        if (before->available != new->metrics[usual_metrics[i]].available)
            cli_warn("only %s recorded %s", before->available ? old->path : new->path,
                     before->title);
        else if (before->available && !distorted_path(old, new, usual_metrics[i]))
            plan_metric(plan, usual_metrics[i]);
    }
    if (distorted_path(old, new, METRIC_WALL))
        cli_warn("call hooks distorted the times of %s, so times are compared only where --metric "
                 "or --fail-over names them; record without calls for true ones",
                 distorted_path(old, new, METRIC_WALL));
    if (!plan->metric_count)
        cli_fail("%s and %s have no metric in common", old->path, new->path);
    return plan->metric_count;
}

static void warn_if_unlike(const diff_plan *plan, const model *old, const model *new) {
    g_autoptr(GPtrArray) remarks = diff_unlikeness(old, new, &plan->options);
    for (guint i = 0; i < remarks->len; i++)
        cli_warn("%s", (const char *)remarks->pdata[i]);
}

static bool write_page(const model *old, const model *new, const diff_plan *plan,
                       char *const *inputs) {
    output_file output;
    if (!output_open(&output, html_name, KIND_PAGE, inputs))
        return false;
    html_write_diff(old, new, plan->metrics[0], &plan->options, output.stream);
    return output_commit(&output);
}

static void print_comparison(const model *old, const model *new, diff_result *const *results,
                             size_t count) {
    g_autofree char *before = overview_clock_stretch(old), *after = overview_clock_stretch(new);
    if (before && after)
        printf("Old: %s\nNew: %s\n\n", before, after);
    bool changed = false;
    for (size_t i = 0; i < count; i++) {
        if (diff_print(results[i], show_all, (size_t)row_limit)) {
            changed = true;
            putchar('\n');
        }
    }
    if (!changed)
        puts("No change beyond noise.");
    g_autofree char *filters = overview_filters(new);
    if (filters)
        terminal_paragraph(stdout, STYLE_PLAIN, "Filters: ", "%s", filters);
    for (size_t i = 0; i < count; i++)
        if (fabs(results[i]->drift) >= DIFF_NOTABLE_DRIFT)
            terminal_paragraph(
                stdout, STYLE_DIM, "",
                "A change of %+.0f%% in %s, common to most functions, is put down to "
                "the machine; --drift 0 counts it.",
                100 * results[i]->drift, model_metric_describe(results[i]->metric)->title);
}

static bool compare(const diff_plan *plan, const model *old, const model *new) {
    g_autoptr(GArray) pairs = diff_match(old, new);
    diff_result *results[METRIC_COUNT];
    for (size_t i = 0; i < plan->metric_count; i++)
        results[i] = diff_compare(old, new, pairs, plan->metrics[i], &plan->options);
    progress_end();
    if (g_strcmp0(html_name, "-") != 0)
        print_comparison(old, new, results, plan->metric_count);
    bool passed = true;
    for (size_t i = 0; i < plan->metric_count; i++) {
        if (plan->gated[plan->metrics[i]])
            passed &= diff_print_gate(results[i], plan->limits[plan->metrics[i]]);
        diff_free(results[i]);
    }
    return passed;
}

/* The older stretch is as long as what was recorded of the newer, so that totals compare. */
static void load_stretches(const char *path, model **old, model **new) {
    input_options();
    stretch_check("--baseline", baseline);
    recovery_complete_folder(path);
    g_autoptr(GError) error = NULL;
    g_autoptr(profile_folder) folder = folder_open(path, &error);
    if (!folder) {
        cli_fail("%s", error->message);
        return;
    }
    model_span asked = stretch_resolve(folder, input_from, input_to);
    *new = input_load_stretch(folder, path, asked);
    if (!*new)
        return;
    uint64_t length = (*new)->duration_ns, start_ns = (*new)->realtime_ns + (*new)->filter.from_ns;
    uint64_t older_ns = start_ns - MIN(length, start_ns - 1);
    if (baseline)
        older_ns = stretch_baseline(folder, baseline, asked.start_ns) + (start_ns - asked.start_ns);
    if (older_ns + length > start_ns && older_ns < start_ns + length)
        exit(cli_usage_error("the stretch from --baseline %s overlaps the one from --from %s",
                             baseline, input_from));
    *old = input_load_stretch(folder, path, (model_span){older_ns, older_ns + length});
}

static int run(char **arguments) {
    const cli_syntax syntax = {
        .options = options,
        .more_options = input_filter_options,
        .min_operands = 1,
        .max_operands = 2,
        .epilogue =
            "Metrics include wall, cpu, calls, allocs, alloc-bytes, live-bytes and deopts."};
    g_auto(GStrv) paths = cli_parse(arguments, &syntax);
    diff_plan plan = {0};
    if (plan_from_options(&plan) != EXIT_SUCCESS)
        return EXIT_USAGE;
    if (!paths[1] && !input_from)
        return cli_usage_error("give two profiles, or one folder and --from");
    if (paths[1] && baseline)
        return cli_usage_error("--baseline is for two stretches of one folder");
    g_autoptr(model) old = paths[1] ? input_load(paths[0]) : NULL;
    g_autoptr(model) new = old ? input_load(paths[1]) : NULL;
    if (!paths[1])
        load_stretches(paths[0], &old, &new);
    if (!old || !new || !complete_plan(&plan, old, new))
        return EXIT_BAD_INPUT;
    warn_if_unlike(&plan, old, new);
    if (html_name && !write_page(old, new, &plan, paths))
        return EXIT_BAD_INPUT;
    return compare(&plan, old, new) ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

const cli_command diff_command = {"diff", "OLD NEW | FOLDER --from TIME",
                                  "Compare two profiles, by function", run};
