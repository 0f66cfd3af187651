#include <math.h>

#include "analyze/findings_rule.h"
#include "analyze/units.h"
#include "read/text.h"

/* The most pressing first. docs/report.md gives each rule's threshold. */
static const struct {
    const char *name;
    void (*find)(inquiry *in);
    bool rests_on_time; /* It says nothing where times are distorted, or only a few ticks. */
} rules[] = {
    {"too-little-data", find_too_little_data, false},
    {"blocked-loop", find_blocked_loop, true},
    {"heap-growth", find_heap_growth, false},
    {"global-lock", find_global_lock_queue, true},
    {"compiler-share", find_compiler_share, true},
    {"stays-interpreted", find_stays_interpreted, true},
    {"lock-contention", find_lock_contention, false},
    {"mostly-waiting", find_mostly_waiting, true},
    {"dominant-function", find_dominant_function, true},
    {"collector-share", find_collector_share, true},
    {"long-pause", find_long_pause, false},
    {"allocation-churn", find_allocation_churn, false},
    {"heap-holder", find_heap_holder, false},
    {"repeated-deoptimisation", find_repeated_deoptimisation, false},
    {"megamorphic-site", find_megamorphic_site, true},
};

static void clear_finding(void *element) {
    finding *each = element;
    g_free(each->what);
    g_free(each->where);
    g_free(each->advice);
}

GArray *findings_of(const model *profile) {
    g_autoptr(GPtrArray) phrases = g_ptr_array_new_with_free_func(g_free);
    const model_metric *wall = &profile->metrics[METRIC_WALL], *cpu = &profile->metrics[METRIC_CPU];
    inquiry in = {.profile = profile,
                  .wall = wall,
                  .busy = cpu->available ? cpu : wall,
                  .findings = g_array_new(FALSE, FALSE, sizeof(finding)),
                  .phrases = phrases};
    g_array_set_clear_func(in.findings, clear_finding);
    bool timed = wall->available && !wall->distorted &&
                 findings_observations(profile) >= FINDINGS_ENOUGH_OBSERVATIONS;
    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        in.rule = rules[i].name;
        if (timed || !rules[i].rests_on_time)
            rules[i].find(&in);
    }
    return in.findings;
}

static char *where_is(const model *profile, tally_key place) {
    if (place.function == MODEL_NONE || !profile->functions[place.function].file)
        return NULL;
    const model_function *function = &profile->functions[place.function];
    uint32_t line = place.line ? place.line : function->line;
    return line ? g_strdup_printf("%s:%u", function->file, line) : g_strdup(function->file);
}

void findings_add(inquiry *in, tally_key place, double share, const char *what,
                  const char *advice) {
    finding found = {.rule = in->rule,
                     .function = place.function,
                     .line = place.line,
                     .share = share > 1 ? 1 : share,
                     .what = g_strdup(what),
                     .where = where_is(in->profile, place),
                     .advice = g_strdup(advice)};
    g_array_append_val(in->findings, found);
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

const char *say_place(inquiry *in, tally_key place) {
    const char *name = in->profile->functions[place.function].name;
    return place.line ? say(in, "line %u of %s", place.line, name) : name;
}
