/* Rules about the code that uses the CPU. */
#include <math.h>

#include "analyze/capped.h"
#include "analyze/findings_rule.h"

static const double DOMINANT_SHARE = 0.25;
static const double DOMINANT_LINE_SHARE = 0.33;
static const double WHOLE_PROGRAM_SHARE = 0.8;

static double all_observations(const model *profile) {
    const uint64_t *totals = profile->metrics[METRIC_RAW_WALL].node_total;
    double observations = 0;
    for (uint32_t i = 0; i < profile->thread_count; i++) {
        const model_thread *thread = &profile->threads[i];
        if (profile->processes[thread->process].exact_clock)
            return INFINITY;
        if (thread->tick_ns && !thread->is_service)
            observations += (double)totals[thread->root] / (double)thread->tick_ns;
    }
    for (uint32_t i = 0; i < profile->sample_count; i++) {
        const model_sample *sample = &profile->samples[i];
        const model_thread *thread = &profile->threads[thread_of_frame(profile, sample->frame)];
        if (sample->state == VMS_STATE_IDLE && thread->tick_ns && !thread->is_service)
            observations -= (double)sample->raw_wall_ns / (double)thread->tick_ns;
    }
    return MAX(0, observations);
}

void find_too_little_data(inquiry *in) {
    const model *profile = in->profile;
    double observations = round(all_observations(profile));
    if (!profile->features || in->wall->distorted ||
        (profile->filter.states >> VMS_STATE_IDLE) & 1 || observations >= ENOUGH_OBSERVATIONS)
        return;
    /* The half-width of the 95% interval of a share, where it is widest. */
    double error = 0.98 / sqrt(observations);
    bool has_calls = profile->metrics[METRIC_CALLS].available;
    bool has_counts = has_calls || profile->metrics[METRIC_ALLOCS].available;
    const char *what =
        observations < 2
            ? "There is too little work to time."
            : say(in, "The times rest on about %.0f samples, so a share can be off by %.0f points.",
                  observations, 100 * error);
    const char *advice = has_calls ? "Give the program more work, or record with --clock exact."
                                   : "Give the program more work.";
    finding *found = findings_add(
        in, NO_PLACE, NAN, say(in, "%s%s", what, has_counts ? " Counts are not affected." : ""),
        profile->filtered ? say(in, "The filters may keep too little. %s", advice) : advice);
    findings_measure(found, capped_integer(observations), UNIT_COUNT);
}

static bool is_explained(const inquiry *in, tally_key place) {
    return findings_have(in, "many-queries", place) || findings_have(in, "database-line", place) ||
           findings_have(in, "dominant-function", place);
}

static tally_entry most_self_time(const inquiry *in) {
    tally_entry top = {.key = NO_PLACE};
    for (uint32_t i = 0; i < in->profile->function_count; i++) {
        vms_kind kind = in->profile->functions[i].kind;
        if ((kind == VMS_KIND_SCRIPT || kind == VMS_KIND_NATIVE) &&
            in->busy->function_self[i] > top.weight)
            top = (tally_entry){.key.function = i, .weight = in->busy->function_self[i]};
    }
    return top;
}

static const char *advise_on_function(const inquiry *in, uint32_t function, tally_key own_line) {
    if (in->profile->filter.hide_library)
        return "Without --hide-library you can see whether its own code or a library is slow.";
    if (in->code.traits[function] & CODE_OWN)
        return "Look for a better algorithm here, or for work that can move out of a loop or be "
               "kept between calls.";
    return own_line.function != MODEL_NONE
               ? "It is library code, so call it less: keep its results, or give it less to do."
               : "It is library code. --view callers shows what leads to it.";
}

void find_dominant_function(inquiry *in) {
    const model *profile = in->profile;
    tally_entry top = most_self_time(in);
    if (!top.weight || !findings_is_costly(in, top.weight, DOMINANT_SHARE))
        return;
    uint32_t function = top.key.function;
    bool is_own = in->code.traits[function] & CODE_OWN;
    tally_key caller = is_own ? NO_PLACE : own_line_behind(in, in->busy, function);
    tally_key place =
        caller.function != MODEL_NONE ? caller : findings_hottest_line(profile, function);
    if (is_explained(in, place))
        return;
    uint64_t calls = profile->metrics[METRIC_CALLS].function_self[function];
    uint64_t ns = in->stated->function_self[function];
    const char *what =
        say(in, "%s takes %s %s%s.%s", say_function(in, function), say_stated(in, ns),
            profile->filter.hide_library ? "with the library code that it calls" : "by itself",
            calls > 1 ? say(in, ", in %s calls", say_count(in, calls)) : "",
            caller.function != MODEL_NONE
                ? say(in, " Your code gets there mostly from %s.", say_place(in, caller))
                : "");
    findings_add_time(in, place, ns, findings_working_ns(in, top.weight), what,
                      advise_on_function(in, function, caller));
}

/* A line such as `app.run()` only starts the program: it waits for work, or most of the time
 * passes under it and the user's code is called back. */
static bool starts_the_program(const inquiry *in, tally_key line) {
    const model *profile = in->profile;
    g_autofree bool *is_under = g_new0(bool, profile->frame_count + 1);
    uint64_t total = 0;
    bool calls_back = false;
    for (uint32_t f = 0; f < profile->frame_count; f++) {
        const model_frame *frame = &profile->frames[f];
        const model_node *node = &profile->nodes[frame->node];
        bool is_callee = frame->parent != MODEL_NONE && is_under[frame->parent];
        is_under[f] = is_callee || is_same_place(place_of_frame(profile, f), line);
        if (is_callee && node->has_idled)
            return true;
        calls_back |= is_callee && in->code.frames[f].own == f;
        total += is_under[f] ? in->busy->frame_self[f] : 0;
    }
    return calls_back && model_share(in->busy, total) >= WHOLE_PROGRAM_SHARE;
}

/* The user's line behind a frame of a library, or NO_PLACE. */
static tally_key library_caller(const inquiry *in, uint32_t frame) {
    frame_facts facts = in->code.frames[frame];
    bool counts = facts.own != frame && !(facts.traits & CODE_COLLECTS) &&
                  (in->busy->frame_self[frame] || in->stated->frame_self[frame]);
    return counts ? place_of_frame(in->profile, facts.own) : NO_PLACE;
}

void find_dominant_line(inquiry *in) {
    /* For each line, the count is its part of `stated`. */
    g_auto(subtotals) lines = subtotals_new();
    for (uint32_t f = 0; f < in->profile->frame_count; f++) {
        tally_key line = library_caller(in, f);
        if (line.line)
            tally_add(&lines, line, in->stated->frame_self[f], in->busy->frame_self[f]);
    }
    tally_entry top = tally_top(&lines);
    if (!top.weight || !findings_is_costly(in, top.weight, DOMINANT_LINE_SHARE) ||
        is_explained(in, top.key) || starts_the_program(in, top.key))
        return;
    findings_add_time(in, top.key, top.count, findings_working_ns(in, top.weight),
                      say(in, "%s spends %s in the library code that it calls.",
                          say_subject(in, top.key), say_stated(in, top.count)),
                      "Run this line less often, keep its result, or give the library less to do.");
}
