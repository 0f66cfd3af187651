#include "export/export.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

#include "read/text.h"

#define FORMATS(ROW)                                                                               \
    ROW(pprof)                                                                                     \
    ROW(otlp) ROW(speedscope) ROW(callgrind) ROW(folded) ROW(chrome) ROW(pstats) ROW(sqlite)

#define DECLARE(name) extern const export_format name##_format;
#define ADDRESS(name) &name##_format,
FORMATS(DECLARE)
const export_format *const export_formats[] = {FORMATS(ADDRESS) NULL};

size_t export_all_metrics(const export_job *job, model_metric_id metrics[METRIC_COUNT]) {
    size_t count = 0;
    metrics[count++] = job->metric;
    for (model_metric_id metric = 0; !job->metric_chosen && metric < METRIC_COUNT; metric++)
        if (metric != job->metric && job->profile->metrics[metric].available &&
            metric != METRIC_RAW_WALL && metric != METRIC_RAW_CPU)
            metrics[count++] = metric;
    return count;
}

uint64_t export_total(const model *profile, model_metric_id metric, uint32_t node) {
    const uint64_t *totals = profile->metrics[metric].node_total;
    uint64_t total = totals[node];
    if (profile->nodes[node].depth == 0)
        for (uint32_t child = profile->nodes[node].first_child; child != MODEL_NONE;
             child = profile->nodes[child].next_sibling)
            total -= export_skips(profile, child) ? totals[child] : 0;
    return total;
}

char *export_metric_title(const model_metric *metric) {
    return g_strconcat(metric->distorted ? "distorted " : "", metric->estimated ? "estimated " : "",
                       metric->title, NULL);
}

char *export_thread_title(const model *profile, uint32_t thread) {
    const model_thread *about = &profile->threads[thread];
    const model_process *process = &profile->processes[about->process];
    if (profile->process_count == 1)
        return g_strdup(about->name);
    return g_strdup_printf("%s (pid %" PRIu64 "): %s", process->command, process->pid, about->name);
}

/* JSON_ENSURE_ASCII would write surrogate pairs, and Perfetto refuses a file that has one. */
char *export_json_text(const char *text) {
    g_autofree char *valid = text_utf8(text);
    json_auto_t *string = json_string(valid);
    char *quoted = json_dumps(string, JSON_ENCODE_ANY | JSON_ESCAPE_SLASH);
    GString *safe = g_string_new(NULL);
    for (const char *at = quoted; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (text_steers_display(character))
            g_string_append_printf(safe, "\\u%04x", character);
        else
            g_string_append_unichar(safe, character);
    }
    free(quoted);
    return g_string_free(safe, FALSE);
}

void export_notice(const export_job *job, const char *format, ...) {
    va_list values;
    va_start(values, format);
    g_ptr_array_add(job->notices, g_strdup_vprintf(format, values));
    va_end(values);
}
