#include "export/export.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/input.h"
#include "cli/metric_option.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/views/state_phrases.h"

static char *format_name;
static char *output_name;
static char *metric_name;
static int max_depth = INT_MIN; /* INT_MIN until the user or the format gives a depth. */

static const GOptionEntry options[] = {
    {"format", 'f', 0, G_OPTION_ARG_FILENAME, &format_name, "One of the formats below", "NAME"},
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output_name, "The file, or - for standard output",
     "OUT"},
    {"metric", 'm', 0, G_OPTION_ARG_FILENAME, &metric_name,
     "wall (the default), cpu, calls, alloc-bytes and so on", "NAME"},
    {"max-depth", 0, 0, G_OPTION_ARG_INT, &max_depth, "Cut deeper stacks (1000; 500 for chrome)",
     "FRAMES"},
    {0}};

static char *describe_formats(void) {
    GString *text = g_string_new("Formats:");
    for (const export_format *const *format = export_formats; *format; format++)
        g_string_append_printf(text, "\n  %-12s%s", (*format)->name, (*format)->summary);
    return g_string_free(text, FALSE);
}

static bool is_wanted(const export_format *format) {
    if (format_name)
        return g_str_equal(format_name, format->name);
    for (size_t i = 0; i < G_N_ELEMENTS(format->suffixes); i++)
        if (format->suffixes[i] && g_str_has_suffix(output_name, format->suffixes[i]))
            return true;
    return false;
}

/* NULL after a usage error. */
static const export_format *choose_format(void) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (const export_format *const *format = export_formats; *format; format++) {
        if (is_wanted(*format))
            return *format;
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", (*format)->name);
    }
    if (format_name)
        cli_usage_error("unknown format '%s'; choose from %s", format_name, names->str);
    else
        cli_usage_error("--format is needed; choose from %s", names->str);
    return NULL;
}

static int check_usage(const export_format *format, model_metric_id metric) {
    if (metric_name && format->metrics == HOLDS_EVERYTHING)
        return cli_usage_error("%s holds every metric, and takes no --metric", format->name);
    if (format->metrics == HOLDS_TIMES && model_metric_describe(metric)->unit != UNIT_NANOSECONDS)
        return cli_usage_error("%s holds only times; export %s as pprof, speedscope, callgrind or "
                               "folded",
                               format->name, metric_name);
    if (max_depth < EXPORT_LEAST_DEPTH)
        return cli_usage_error("--max-depth must be at least %d", EXPORT_LEAST_DEPTH);
    if (format->binary && g_str_equal(output_name, "-") && isatty(STDOUT_FILENO))
        return cli_usage_error("%s is binary, and standard output is a terminal", format->name);
    return EXIT_SUCCESS;
}

static void tell_what_is_missing(const export_format *format, const export_job *job) {
    for (guint i = 0; i < job->notices->len; i++)
        cli_warn("%s", (const char *)job->notices->pdata[i]);
    if (format->metrics == HOLDS_EVERYTHING)
        return;
    if (job->profile->metrics[job->metric].distorted)
        cli_warn("%s: distorted by this runtime's call hooks; for true times, record without calls",
                 job->profile->metrics[job->metric].title);
    if (job->profile->metrics[job->metric].estimated)
        cli_warn("%s: these are estimates", job->profile->metrics[job->metric].title);
    bool timed = job->profile->metrics[job->metric].unit == UNIT_NANOSECONDS;
    for (uint32_t i = 0; timed && i < job->profile->function_count; i++)
        if (job->profile->functions[i].estimated && job->profile->functions[i].in_tree)
            cli_warn("the time of %s is an estimate", job->profile->functions[i].name);
    for (uint32_t i = 0; i < job->profile->loss_count; i++)
        cli_warn("the profile lacks %" G_GUINT64_FORMAT " %s", job->profile->losses[i].count,
                 job->profile->losses[i].what);
}

static int write_export(const export_format *format, export_job *job, char *const *inputs) {
    output_file output;
    if (!output_open(&output, output_name, format->name, inputs))
        return EXIT_BAD_INPUT;
    job->out = output.stream;
    job->path = output.temporary;
    if (isatty(fileno(output.stream)))
        progress_end();
    else
        progress_begin("writing");

    g_autoptr(GError) error = NULL;
    if (!format->write(job, &error)) {
        output_discard(&output);
        return cli_fail("cannot write %s: %s", output_name, error->message);
    }
    if (!output_commit(&output))
        return EXIT_BAD_INPUT;
    tell_what_is_missing(format, job);
    g_autofree char *idleness = phrase_idleness(job->profile);
    if (idleness && model_metric_describe(job->metric)->unit == UNIT_NANOSECONDS)
        cli_warn("idle: %s", idleness);
    return EXIT_SUCCESS;
}

static int run(char **arguments) {
    g_autofree char *formats = describe_formats();
    const cli_syntax syntax = {.options = options,
                               .more_options = input_filter_options,
                               .min_operands = 1,
                               .max_operands = 1,
                               .epilogue = formats};
    g_auto(GStrv) operands = cli_parse(arguments, &syntax);
    if (!output_name)
        return cli_usage_error("-o is needed; '-o -' writes to standard output");
    const export_format *format = choose_format();
    if (format && max_depth == INT_MIN)
        max_depth = format->default_depth ? (int)format->default_depth : EXPORT_DEFAULT_DEPTH;
    model_metric_id metric = METRIC_WALL;
    if (!format || (metric_name && !metric_parse(metric_name, &metric)) ||
        check_usage(format, metric) != EXIT_SUCCESS)
        return EXIT_USAGE;

    if (format->metrics == HOLDS_EVERYTHING)
        input_keep_idle();
    g_autoptr(model) profile = input_load(operands[0]);
    if (!profile || (format->metrics != HOLDS_EVERYTHING && !metric_require(profile, metric)))
        return EXIT_BAD_INPUT;
    g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
    export_job job = {.profile = profile,
                      .filter = &input_filter,
                      .metric = metric,
                      .metric_chosen = metric_name != NULL,
                      .max_depth = (uint32_t)max_depth,
                      .progress = progress_set,
                      .notices = notices};
    return write_export(format, &job, operands);
}

const cli_command export_command = {"export", "FILE --format NAME -o OUT",
                                    "Convert a profile for another tool", run};
