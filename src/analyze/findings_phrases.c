/* Builds the figures and names that go into the sentences of findings. */
#include <math.h>

#include "analyze/findings_rule.h"
#include "analyze/units.h"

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
