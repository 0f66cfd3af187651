#include <math.h>

#include "analyze/findings_rule.h"
#include "analyze/startup.h"
#include "analyze/units.h"

typedef enum evidence {
    COUNTS,   /* Counts, sizes and moments, which no hook distorts. */
    PAUSES,   /* Times that a clock measured one by one. */
    TIMES,    /* Shares of the working time. */
    CPU_TIMES /* Shares of the time that threads ran. */
} evidence;

/* A rule may look at the findings of those before it. Its bonus is added to a finding's weight: it
 * puts a hang before any cost, and a cause before its symptom. docs/findings.md has the thresholds.
 */
static const struct {
    const char *name;
    void (*find)(inquiry *in);
    evidence needs;
    double bonus;
} rules[] = {
    {"deadlock", find_deadlock, COUNTS, 4},
    {"endless-wait", find_endless_wait, COUNTS, 2},
    {"blocked-loop", find_blocked_loop, PAUSES, 0.6},
    {"heap-growth", find_heap_growth, COUNTS, 0.3},
    {"outside-heap", find_outside_heap, COUNTS, 0},
    {"many-queries", find_many_queries, COUNTS, 0.3},
    {"database-line", find_database_line, TIMES, 0.2},
    {"global-lock", find_global_lock_queue, TIMES, 0},
    {"lock-contention", find_lock_contention, TIMES, 0.3},
    {"mostly-waiting", find_mostly_waiting, TIMES, 0},
    {"compiler-share", find_compiler_share, CPU_TIMES, 0.2},
    {"stays-interpreted", find_stays_interpreted, CPU_TIMES, 0.1},
    {"dominant-function", find_dominant_function, CPU_TIMES, 0},
    {"dominant-line", find_dominant_line, CPU_TIMES, 0},
    {"collector-share", find_collector_share, CPU_TIMES, 0},
    {"long-pause", find_long_pause, PAUSES, 0},
    {"allocation-churn", find_allocation_churn, COUNTS, 0},
    {"heap-holder", find_heap_holder, COUNTS, 0},
    {"keeps-deoptimising", find_keeps_deoptimising, CPU_TIMES, 0.1},
    {"repeated-deoptimisation", find_repeated_deoptimisation, COUNTS, 0},
    {"megamorphic-site", find_megamorphic_site, CPU_TIMES, -0.2},
    {"too-little-data", find_too_little_data, COUNTS, -1},
};

static void clear_finding(void *element) {
    finding *each = element;
    g_free(each->what);
    g_free(each->where);
    g_free(each->advice);
}

static bool has_evidence(const inquiry *in, evidence needs) {
    if (needs == COUNTS)
        return true;
    double observations = needs == TIMES       ? in->work.observations
                          : needs == CPU_TIMES ? in->work.running_observations
                                               : INFINITY;
    return in->wall->available && !in->wall->distorted && observations >= ENOUGH_OBSERVATIONS;
}

static int heaviest_first(const void *a, const void *b) {
    double left = ((const finding *)a)->weight, right = ((const finding *)b)->weight;
    return (left < right) - (left > right);
}

GArray *findings_of(const model *profile) {
    g_autoptr(GPtrArray) phrases = g_ptr_array_new_with_free_func(g_free);
    model_metric_id busy = profile->metrics[METRIC_CPU].available ? METRIC_CPU : METRIC_WALL;
    inquiry in = {.profile = profile,
                  .wall = &profile->metrics[METRIC_WALL],
                  .busy = startup_leave_out(profile, busy),
                  .code = known_code_of(profile),
                  .findings = g_array_new(FALSE, FALSE, sizeof(finding)),
                  .phrases = phrases};
    in.stated = startup_ranked_wall(profile, &in.states_steady);
    in.work = working_time_of(profile, &in.code);
    g_array_set_clear_func(in.findings, clear_finding);
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        guint first = in.findings->len;
        in.rule = rules[i].name;
        if (has_evidence(&in, rules[i].needs))
            rules[i].find(&in);
        for (guint added = first; added < in.findings->len; added++)
            g_array_index(in.findings, finding, added).weight += rules[i].bonus;
    }
    g_array_sort(in.findings, heaviest_first);
    working_time_clear(&in.work);
    known_code_clear(&in.code);
    startup_metric_free(in.busy);
    startup_metric_free(in.stated);
    return in.findings;
}

static char *where_is(const model *profile, tally_key place) {
    if (place.function == MODEL_NONE || !profile->functions[place.function].file)
        return NULL;
    const model_function *function = &profile->functions[place.function];
    uint32_t line = place.line ? place.line : function->line;
    return line ? g_strdup_printf("%s:%u", function->file, line) : g_strdup(function->file);
}

finding *findings_add(inquiry *in, tally_key place, double share, const char *what,
                      const char *advice) {
    finding found = {.rule = in->rule,
                     .function = place.function,
                     .line = place.line,
                     .share = share > 1 ? 1 : share,
                     .process = MODEL_NONE,
                     .amount = MODEL_UNKNOWN,
                     .weight = isnan(share) ? 0 : MIN(share, 1),
                     .what = g_strdup(what),
                     .where = where_is(in->profile, place),
                     .advice = g_strdup(advice)};
    g_array_append_val(in->findings, found);
    return &g_array_index(in->findings, finding, in->findings->len - 1);
}

void findings_measure(finding *found, uint64_t amount, model_unit unit) {
    found->amount = amount;
    found->unit = unit;
}

static double weight_of(const inquiry *in, uint64_t busy_ns) {
    return model_share(in->busy, busy_ns) * fraction_of(in->work.running_ns, in->work.ns);
}

uint64_t findings_working_ns(const inquiry *in, uint64_t busy_ns) {
    return (uint64_t)MIN(weight_of(in, busy_ns) * (double)in->work.ns, 0x1p63);
}

finding *findings_add_time(inquiry *in, tally_key place, uint64_t stated_ns, uint64_t working_ns,
                           const char *what, const char *advice) {
    finding *found = findings_add(in, place, model_share(in->stated, stated_ns), what, advice);
    findings_measure(found, stated_ns, UNIT_NANOSECONDS);
    found->weight = fraction_of(working_ns, in->work.ns);
    return found;
}

void findings_weigh_busy_time(const inquiry *in, finding *found, uint64_t busy_ns) {
    findings_measure(found, busy_ns, UNIT_NANOSECONDS);
    found->weight = weight_of(in, busy_ns);
}

bool findings_is_costly(const inquiry *in, uint64_t busy_ns, double share) {
    static const double least_of_working_time = 0.1;
    return model_share(in->busy, busy_ns) >= share &&
           weight_of(in, busy_ns) >= least_of_working_time;
}

bool findings_have(const inquiry *in, const char *rule, tally_key place) {
    for (guint i = 0; i < in->findings->len; i++) {
        const finding *found = &g_array_index(in->findings, finding, i);
        if (g_str_equal(found->rule, rule) && found->function == place.function &&
            found->line == place.line)
            return true;
    }
    return false;
}

static const char *keep(inquiry *in, char *phrase) {
    g_ptr_array_add(in->phrases, phrase);
    return phrase;
}

const char *say(inquiry *in, const char *format, ...) {
    va_list values;
    va_start(values, format);
    char *phrase = g_strdup_vprintf(format, values);
    va_end(values);
    return keep(in, phrase);
}

const char *say_count(inquiry *in, uint64_t count) { return keep(in, text_count((double)count)); }
const char *say_bytes(inquiry *in, uint64_t bytes) { return keep(in, text_bytes((double)bytes)); }
const char *say_time(inquiry *in, uint64_t ns) { return keep(in, text_duration((double)ns)); }

const char *say_share(inquiry *in, double share) {
    return say(in, "%.0f%%", round(100 * MIN(share, 1)));
}

const char *say_function(inquiry *in, uint32_t function) {
    return in->profile->functions[function].label;
}

const char *say_place(inquiry *in, tally_key place) {
    const char *name = say_function(in, place.function);
    return place.line ? say(in, "line %u of %s", place.line, name) : name;
}

const char *say_subject(inquiry *in, tally_key place) {
    return place.line ? say(in, "L%s", say_place(in, place) + 1) : say_place(in, place);
}

const char *say_whole(inquiry *in, const char *whole) {
    const model_filter *filter = &in->profile->filter;
    bool is_part = filter_chooses_paths(filter) || filter->thread || filter->process ||
                   filter->states || filter_has_stretch(filter);
    return say(in, "the %s%s", is_part ? "chosen " : "", whole);
}

const char *say_busy_time(inquiry *in) {
    uint64_t whole = in->profile->metrics[model_metric_find(in->busy->name)].sum;
    return say(in, "%s%s", say_whole(in, in->busy->title),
               whole - in->busy->sum > whole / 200 ? " after start-up" : "");
}

const char *say_stated(inquiry *in, uint64_t ns) {
    return say(in, "%s of %s%s (%s)", say_share(in, model_share(in->stated, ns)),
               say_whole(in, "wall time"), in->states_steady ? " after start-up" : "",
               say_time(in, ns));
}

const char *say_in_process(inquiry *in, uint32_t process) {
    const model_process *which = &in->profile->processes[process];
    return in->profile->process_count > 1
               ? say(in, " in process %u (pid %" G_GUINT64_FORMAT ")", which->id, which->pid)
               : "";
}
