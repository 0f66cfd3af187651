#include "cli/views/summary.h"

#include <stdlib.h>

#include "analyze/overview.h"
#include "analyze/startup.h"
#include "analyze/subtotals.h"
#include "cli/views/findings.h"
#include "cli/views/flat.h"
#include "cli/views/regions.h"
#include "cli/views/tasks.h"

enum { MOST_FINDINGS = 3, LONGEST_COMMAND = 200 };

static char *list_runtimes(const model *profile) {
    g_auto(subtotals) runtimes = subtotals_new();
    for (uint32_t i = 0; i < profile->process_count; i++)
        subtotals_at(&runtimes, (subtotal_key){.text = profile->processes[i].runtime});
    GString *list = g_string_new(NULL);
    EACH_SUBTOTAL(row, &runtimes) {
        g_string_append_printf(list, "%s%s", list->len ? ", " : "", row->key.text);
    }
    return g_string_free(list, FALSE);
}

static void print_labels(const report *request) {
    g_autofree char *labels = overview_labels(request->profile);
    g_autofree char *text = labels ? text_line(labels) : NULL;
    if (text)
        terminal_paragraph(request->out, STYLE_PLAIN, "Labels: ", "%s", text);
}

static void print_heading(const report *request) {
    const model *profile = request->profile;
    g_autofree char *whole =
        text_line(*profile->command ? profile->command : profile->processes[0].command);
    int width = terminal_width(request->out);
    g_autofree char *command = text_shorten(whole, width ? width : LONGEST_COMMAND, false);
    terminal_paragraph(request->out, STYLE_BOLD, "", "%s", command);

    g_autofree char *runtimes = list_runtimes(profile);
    g_autofree char *duration = text_duration((double)overview_elapsed_ns(profile));
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s ran for %s", runtimes, duration);
    g_autofree char *stretch = overview_clock_stretch(profile);
    if (stretch) {
        g_string_append_printf(text, " from %s", stretch);
    } else if (filter_has_stretch(&profile->filter)) {
        g_autofree char *from = text_duration((double)profile->filter.from_ns);
        g_string_append_printf(text, " from %s", profile->filter.from_ns ? from : "the start");
    }
    g_autofree char *cpu_time = text_duration((double)overview_cpu_ns(profile));
    g_string_append_printf(text, " (%s of CPU)", cpu_time);
    if (profile->process_count > 1)
        g_string_append_printf(text, ", in %u processes", profile->process_count);
    uint32_t threads = 0;
    for (uint32_t i = 0; i < profile->thread_count; i++)
        threads += !profile->threads[i].is_foreign;
    if (threads > profile->process_count)
        g_string_append_printf(text, ", on %u threads", threads);
    char names[80];
    report_say(request, "%s. Recorded: %s.", text->str,
               profile->features ? vms_features_text(profile->features, names, sizeof names)
                                 : "nothing");
    print_labels(request);
    report_name_filters(request);
}

static void print_pauses(const report *request) {
    uint64_t paused = 0;
    for (uint32_t i = 0; i < request->profile->process_count; i++)
        paused = MAX(paused, request->profile->processes[i].paused_ns);
    g_autofree char *time = text_duration((double)paused);
    if (paused)
        terminal_paragraph(request->out, STYLE_DIM, "Note: ", "Recording was paused for %s.", time);
}

static void print_unfiltered(const report *request) {
    if (request->profile->gc_count)
        report_say_unfiltered(request, "Collections", FOLLOWS_THREAD | FOLLOWS_STRETCH);
}

static void print_findings(const report *request) {
    findings_print(request, MOST_FINDINGS, false);
    fputc('\n', request->out);
}

// clang-format off
static void (*const sections[])(const report *request) = {
    print_heading,
    summary_own_code,
    regions_print_brief,
    tasks_print_brief,
    summary_all_code,
    summary_whole,
    summary_startup,
    summary_states,
    summary_memory,
    summary_runtime,
    print_findings,
    print_pauses,
    print_unfiltered,
};
// clang-format on

static int print(const report *request) {
    if (!request->profile->process_count) {
        report_say(request, "No process has recorded into this profile.");
        return EXIT_SUCCESS;
    }
    g_autoptr(text_table) headings = flat_headings(request, false);
    int status = report_sort(request, headings);
    g_autoptr(model_metric) steady = startup_steady_state(request->profile, request->metric);
    report staged = *request;
    staged.steady = steady;
    for (size_t i = 0; status == EXIT_SUCCESS && i < G_N_ELEMENTS(sections); i++)
        sections[i](&staged);
    return status;
}

const view summary_view = {"summary",
                           "One screen on the whole run (the default)",
                           print,
                           5,
                           .topics = VMS_RECORD_ALL,
                           .shows_times = true,
                           .takes = TAKES_METRIC};
