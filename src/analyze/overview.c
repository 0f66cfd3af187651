#include "analyze/overview.h"

#include <string.h>

#include "analyze/startup.h"
#include "read/clock_time.h"
#include "read/labels.h"
#include "read/rows.h"

/* A thread is idle if it waited for work this many times as long as it did anything. */
enum { IDLE_RATIO = 10 };

static int by_start(const void *a, const void *b, G_GNUC_UNUSED void *context) {
    return order_of(((const model_span *)a)->start_ns, ((const model_span *)b)->start_ns);
}

static uint64_t covered_ns(row_set *spans) {
    rows_sort(spans, by_start);
    uint64_t covered = 0, reached = 0;
    ROWS_EACH(const model_span, span, spans) {
        reached = MAX(reached, span->start_ns);
        covered += MAX(reached, span->end_ns) - reached;
        reached = MAX(reached, span->end_ns);
    }
    return covered;
}

/* What the spans cover, outside the gaps of a folder. */
static uint64_t recorded_ns(const model *profile, row_set *spans) {
    uint64_t gaps_ns = 0;
    for (uint32_t i = 0; i < profile->gap_count; i++) {
        rows_put(spans, &profile->gaps[i]);
        gaps_ns += profile->gaps[i].end_ns - profile->gaps[i].start_ns;
    }
    return covered_ns(spans) - gaps_ns;
}

uint64_t overview_recorded_ns(const model *profile) {
    g_auto(row_set) spans = ROWS(model_span, NULL);
    uint64_t from_ns = profile->filter.from_ns;
    rows_put(&spans, &(model_span){from_ns, from_ns + profile->duration_ns});
    return recorded_ns(profile, &spans);
}

char *overview_clock_stretch(const model *profile) {
    uint64_t from_ns = profile->realtime_ns + profile->filter.from_ns;
    return profile->on_clock ? clock_stretch_text(from_ns, from_ns + profile->duration_ns) : NULL;
}

static uint64_t lifetimes_ns(const model *profile) {
    const model_filter *filter = &profile->filter;
    g_auto(row_set) spans = ROWS(model_span, NULL);
    for (uint32_t i = 0; i < profile->thread_count; i++) {
        const model_thread *thread = &profile->threads[i];
        const model_process *process = &profile->processes[thread->process];
        uint64_t start_ns = filter_clamp(filter, process->start_ns);
        model_span life = {start_ns, start_ns + process->duration_ns};
        if (filter->thread)
            life = (model_span){MAX(start_ns, thread->start_ns), MIN(life.end_ns, thread->end_ns)};
        rows_put(&spans, &life);
    }
    return recorded_ns(profile, &spans);
}

uint64_t overview_elapsed_ns(const model *profile) {
    const model_filter *filter = &profile->filter;
    uint64_t alive_ns =
        filter->thread || filter->process ? lifetimes_ns(profile) : overview_recorded_ns(profile);
    if (!filter_chooses_paths(filter) && !filter->states)
        return alive_ns;
    /* A sample's moment is rounded, so the samples of one thread overlap a little. Each thread's
     * total time is exact, and gives an upper and a lower bound for the result. */
    const model_metric *wall = &profile->metrics[METRIC_RAW_WALL];
    uint64_t longest_ns = 0, momentless_ns = wall->sum;
    for (uint32_t i = 0; i < profile->thread_count; i++)
        longest_ns = MAX(longest_ns, wall->node_total[profile->threads[i].root]);
    g_auto(row_set) spans = ROWS(model_span, NULL);
    for (uint32_t i = 0; i < profile->sample_count; i++) {
        const model_sample *sample = &profile->samples[i];
        if (sample->raw_wall_ns)
            rows_put(&spans, &(model_span){sample->start_ns, sample->end_ns});
        momentless_ns -= MIN(momentless_ns, sample->raw_wall_ns);
    }
    uint64_t active_ns = covered_ns(&spans) + momentless_ns;
    return MIN(MAX(active_ns, longest_ns), MIN(alive_ns, wall->sum));
}

uint64_t overview_cpu_ns(const model *profile) {
    const model_filter *filter = &profile->filter;
    if (filter_chooses_paths(filter) || filter->thread || filter->states)
        return profile->metrics[METRIC_CPU].sum;
    uint64_t sum = 0;
    for (uint32_t i = 0; i < profile->process_count; i++)
        sum += profile->processes[i].cpu_ns;
    return sum;
}

typedef struct memory_step {
    uint64_t run;
    uint64_t time_ns;
    uint64_t bytes;
    bool is_release;
} memory_step;

static int in_order_of_time(const void *left, const void *right, G_GNUC_UNUSED void *context) {
    const memory_step *a = left, *b = right;
    int order = order_of(a->run, b->run);
    order = order ? order : order_of(a->time_ns, b->time_ns);
    return order ? order : b->is_release - a->is_release;
}

resident_peak overview_resident_peak(const model *profile) {
    resident_peak peak = {0};
    g_auto(row_set) steps = ROWS(memory_step, NULL);
    uint64_t end_ns = 0;
    for (uint32_t i = 0; i < profile->interval_count; i++) {
        const model_interval *each = &profile->intervals[i];
        uint64_t run = profile->on_clock ? 0 : profile->processes[each->process].run;
        if (each->peak_rss_bytes != MODEL_UNKNOWN)
            peak.largest_bytes = MAX(peak.largest_bytes, each->peak_rss_bytes);
        /* Where a process goes on in the next file, its intervals may overlap a little. */
        uint64_t start_ns =
            i && each[-1].process == each->process ? MAX(each->start_ns, end_ns) : each->start_ns;
        end_ns = MAX(start_ns, each->start_ns + each->duration_ns);
        if (each->rss_bytes == MODEL_UNKNOWN || end_ns == start_ns)
            continue;
        rows_put(&steps, &(memory_step){run, start_ns, each->rss_bytes, false});
        rows_put(&steps, &(memory_step){run, end_ns, each->rss_bytes, true});
    }
    if (!peak.largest_bytes)
        return (resident_peak){MODEL_UNKNOWN, MODEL_UNKNOWN};
    rows_sort(&steps, in_order_of_time);
    uint64_t held = 0;
    peak.together_bytes = peak.largest_bytes;
    ROWS_EACH(const memory_step, step, &steps) {
        held = step->is_release ? held - step->bytes : held + step->bytes;
        peak.together_bytes = MAX(peak.together_bytes, held);
    }
    return peak;
}

idle_summary overview_idleness(const model *profile) {
    idle_summary summary = {0};
    for (uint32_t i = 0; i < profile->thread_count; i++) {
        const model_thread *thread = &profile->threads[i];
        if (!thread->is_service) {
            summary.idle_ns += thread->left_out_ns;
        } else if (profile->filter.hide_service &&
                   (thread->left_out_ns || thread->left_out_cpu_ns)) {
            summary.service_threads++;
            summary.service_cpu_ns += thread->left_out_cpu_ns;
        }
    }
    if (!summary.idle_ns)
        return summary;
    g_autoptr(model_metric) steady = startup_leave_out(profile, METRIC_WALL);
    g_autofree bool *has_worked = g_new0(bool, profile->process_count);
    g_autofree bool *has_idled = g_new0(bool, profile->process_count);
    for (uint32_t i = 0; i < profile->thread_count; i++) {
        const model_thread *thread = &profile->threads[i];
        uint64_t busy_ns = steady->node_total[thread->root];
        bool is_idle = !thread->is_service && thread->left_out_ns / IDLE_RATIO > busy_ns;
        summary.idle_threads += is_idle;
        has_idled[thread->process] |= is_idle;
        has_worked[thread->process] |= !is_idle && busy_ns;
    }
    for (uint32_t i = 0; i < profile->process_count; i++)
        summary.idle_processes += has_idled[i] && !has_worked[i];
    return summary;
}

char *overview_labels(const model *profile) {
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) list = g_string_new(NULL);
    for (uint32_t i = 0; i < profile->meta_count; i++) {
        const char *key = label_key(&profile->meta[i]);
        char *pair = key ? g_strdup_printf("%s=%s", key, profile->meta[i].value) : NULL;
        if (pair && g_hash_table_add(seen, pair))
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", pair);
    }
    return list->len ? g_strdup(list->str) : NULL;
}

static void add_option(GString *options, const char *name, const char *value) {
    if (!value)
        return;
    g_autofree char *quoted = g_shell_quote(value);
    bool is_plain =
        *value && !value[strspn(value, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.,:/-")];
    g_string_append_printf(options, " --%s %s", name, is_plain ? value : quoted);
}

static void add_moment(GString *options, const model *profile, const char *name, uint64_t ns) {
    g_autofree char *time = profile->on_clock ? clock_time_text(profile->realtime_ns + ns, true)
                                              : g_strdup_printf("%.15gs", (double)ns / 1e9);
    if (profile->on_clock)
        add_option(options, name, time);
    else
        g_string_append_printf(options, " --%s %s", name, time);
}

char *overview_filters(const model *profile) {
    const model_filter *filter = &profile->filter;
    g_autoptr(GString) options = g_string_new(NULL);
    add_option(options, "process", filter->process);
    add_option(options, "thread", filter->thread);
    add_option(options, "region", filter->region);
    add_option(options, "focus", filter->focus);
    add_option(options, "stage", model_stage_name(filter->stage));
    if (filter->from_ns || (filter->to_ns && profile->on_clock))
        add_moment(options, profile, "from", filter->from_ns);
    if (filter->to_ns)
        add_moment(options, profile, "to", filter->to_ns);
    const char *lead = " --state ";
    for (uint32_t state = 0; filter->states && state < MODEL_STATE_UNKNOWN; state++)
        if (filter_keeps_state(filter, state)) {
            g_string_append_printf(options, "%s%s", lead, model_state_name(state));
            lead = ",";
        }
    add_option(options, "census", filter->census);
    if (filter->hide_library)
        g_string_append(options, " --hide-library");
    return options->len ? g_strdup(options->str + 1) : NULL;
}
