/* The table of rules, and the loop that applies them. */
#include "analyze/findings.h"

#include <math.h>

#include "analyze/findings_rule.h"
#include "analyze/startup.h"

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
