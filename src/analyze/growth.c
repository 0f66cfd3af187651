#include "analyze/growth.h"

#include <string.h>

static bool is_named(const model *profile, uint32_t census, const char *name) {
    g_autofree char *id = g_strdup_printf("%u", census);
    return strcmp(name, id) == 0 ||
           strcmp(name, model_census_reason_name(profile->censuses[census].reason)) == 0;
}

/* Timed and requested censuses are preferred, because they show the program in its steady state. */
static growth_span choose(const model *profile, const char *from, const char *to, uint32_t first,
                          uint32_t end) {
    growth_span named = {MODEL_NONE, MODEL_NONE}, steady = named;
    for (uint32_t id = first; id < end; id++) {
        if (from && named.before == MODEL_NONE && is_named(profile, id, from))
            named.before = id;
        if (to && is_named(profile, id, to))
            named.after = id;
        vms__census_reason reason = profile->censuses[id].reason;
        if (reason == VMS__CENSUS_TIMER || reason == VMS__CENSUS_REQUEST) {
            steady.before = MIN(steady.before, id);
            steady.after = id;
        }
    }
    if (from && named.before == MODEL_NONE && strcmp(from, "start") != 0)
        return (growth_span){MODEL_NONE, MODEL_NONE};
    growth_span chosen = {from ? named.before : steady.before, to ? named.after : steady.after};
    bool too_early = chosen.before != MODEL_NONE && chosen.after <= chosen.before;
    if (!to && (chosen.after == MODEL_NONE || too_early))
        chosen.after = end - 1;
    if (!from && chosen.before >= chosen.after)
        chosen.before = MODEL_NONE;
    return chosen;
}

GArray *growth_spans(const model *profile, const char *from, const char *to) {
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(growth_span));
    for (uint32_t first = 0, end = 0; first < profile->census_count; first = end) {
        while (end < profile->census_count &&
               profile->censuses[end].process == profile->censuses[first].process)
            end++;
        growth_span span = choose(profile, from, to, first, end);
        if (span.after != MODEL_NONE && span.after != span.before)
            g_array_append_val(spans, span);
    }
    return spans;
}
