/* Lets a rule add a finding, and weighs it against those of the other rules. */
#include "analyze/findings_rule.h"
#include "analyze/capped.h"

#include <math.h>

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
    return capped_integer(weight_of(in, busy_ns) * (double)in->work.ns);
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
