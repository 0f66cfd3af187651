#include <stdlib.h>

#include "cli/views/findings.h"
#include "cli/views/flat.h"
#include "cli/views/gc.h"
#include "cli/views/jit_events.h"
#include "cli/views/origins.h"
#include "cli/views/regions.h"
#include "cli/views/states.h"
#include "cli/views/tasks.h"

enum { MOST_FINDINGS = 3, LONGEST_COMMAND = 200 };

#define LINE(request, label, ...)                                                                  \
    terminal_paragraph((request)->out, STYLE_PLAIN, label, __VA_ARGS__)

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

static void print_heading(const report *request) {
    const model *profile = request->profile;
    g_autofree char *whole =
        text_line(*profile->command ? profile->command : profile->processes[0].command);
    int width = terminal_width(request->out);
    g_autofree char *command = text_shorten(whole, width ? width : LONGEST_COMMAND, false);
    terminal_paragraph(request->out, STYLE_BOLD, "", "%s", command);

    g_autofree char *runtimes = list_runtimes(profile);
    g_autofree char *duration = text_duration((double)profile->duration_ns);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s ran for %s", runtimes, duration);
    if (filter_has_stretch(&profile->filter)) {
        g_autofree char *from = text_duration((double)profile->filter.from_ns);
        g_string_append_printf(text, " from %s", profile->filter.from_ns ? from : "the start");
    }
    double cpu = 0;
    for (uint32_t i = 0; i < profile->process_count; i++)
        cpu += (double)profile->processes[i].cpu_ns;
    g_autofree char *cpu_time = text_duration(cpu);
    g_string_append_printf(text, " (%s of CPU)", cpu_time);
    if (profile->process_count > 1)
        g_string_append_printf(text, ", in %u processes", profile->process_count);
    uint32_t threads = 0;
    for (uint32_t i = 0; i < profile->thread_count; i++)
        threads += !profile->threads[i].is_foreign;
    if (threads > profile->process_count)
        g_string_append_printf(text, ", on %u threads", threads);
    char names[80];
    report_say(request, "%s. Recorded: %s.%s", text->str,
               profile->features ? vms_features_text(profile->features, names, sizeof names)
                                 : "nothing",
               profile->filtered ? " Filters apply." : "");
}

static void print_states(const report *request) {
    g_autofree char *split = phrase_states(request->profile);
    if (split)
        LINE(request, "States: ", "%s", split);
    g_autofree char *queue = phrase_global_lock(request->profile);
    if (queue)
        LINE(request, "Global lock: ", "%s", queue);
}

static void print_memory(const report *request) {
    const model *profile = request->profile;
    const model_metric *bytes = &profile->metrics[METRIC_ALLOC_BYTES];
    if (bytes->available) {
        g_autofree char *objects = phrase_objects((double)profile->metrics[METRIC_ALLOCS].sum,
                                                  (double)bytes->sum, bytes->estimated);
        LINE(request, "Allocated: ", "%s", objects);
    }
    model_census live = {0};
    for (uint32_t i = 0; i < profile->census_count; i++) {
        const model_census *census = &profile->censuses[i];
        if (census->in_metrics) {
            live.in_metrics = true;
            live.reason = census->reason;
            live.count += census->count;
            live.bytes += census->bytes;
            live.estimated |= census->estimated;
        }
    }
    if (live.in_metrics) {
        g_autofree char *objects =
            phrase_objects((double)live.count, (double)live.bytes, live.estimated);
        LINE(request, "Live: ", "%s (%s)", objects, model_census_reason_name(live.reason));
    }
    if (profile->gc_count) {
        g_autofree char *collections = phrase_collections(profile);
        LINE(request, "Collector: ", "%s", collections);
    }
}

static void print_runtime_activity(const report *request) {
    const model *profile = request->profile;
    g_autofree char *events = phrase_all_jit_events(profile);
    if (events)
        LINE(request, "Optimiser: ", "%s", events);
    if (profile->lock_count) {
        g_autofree char *time = text_duration((double)profile->metrics[METRIC_LOCK_TIME].sum);
        g_autofree char *waits =
            phrase_count((double)profile->metrics[METRIC_LOCK_WAITS].sum, "wait");
        LINE(request, "Locks: ", "%s in %s", time, waits);
    }
}

static void print_pauses(const report *request) {
    uint64_t paused = 0;
    for (uint32_t i = 0; i < request->profile->process_count; i++)
        paused = MAX(paused, request->profile->processes[i].paused_ns);
    g_autofree char *time = text_duration((double)paused);
    if (paused)
        terminal_paragraph(request->out, STYLE_DIM, "Note: ", "Recording was paused for %s.", time);
}

static int print(const report *request) {
    if (!request->profile->process_count) {
        report_say(request, "No process has recorded into this profile.");
        return EXIT_SUCCESS;
    }
    g_autoptr(text_table) table = flat_table(request);
    table_sort(table, report_ranking(request, "self"));
    int status = report_sort(request, table);
    if (status != EXIT_SUCCESS)
        return status;
    print_heading(request);
    if (report_metric(request)->available) {
        g_autofree char *caption = flat_caption(request);
        report_say(request, "%s", caption);
    } else {
        report_say(request, "Unavailable: %s.", report_metric(request)->title);
    }
    print_states(request);
    print_memory(request);
    print_runtime_activity(request);
    if (table_rows(table)) {
        fputc('\n', request->out);
        table_print(table, request->out, request->limit);
    }
    regions_print_brief(request);
    tasks_print_brief(request);
    findings_print(request, MOST_FINDINGS, false);
    fputc('\n', request->out);
    print_pauses(request);
    return EXIT_SUCCESS;
}

const view summary_view = {"summary",
                           "One screen on the whole run (the default)",
                           print,
                           10,
                           .topics = VMS_RECORD_ALL,
                           .shows_times = true,
                           .takes = TAKES_METRIC};
