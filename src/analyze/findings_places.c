/* Where a finding points: at the user's own line, wherever one leads to the cost. */
#include "analyze/findings_rule.h"

tally_key place_of_frame(const model *profile, uint32_t frame) {
    if (frame == MODEL_NONE)
        return NO_PLACE;
    const model_frame *at = &profile->frames[frame];
    return (tally_key){.function = profile->nodes[at->node].function, .line = at->line};
}

tally_key place_behind(const inquiry *in, uint32_t frame) {
    uint32_t own = in->code.frames[frame].own;
    return place_of_frame(in->profile, own != MODEL_NONE ? own : in->profile->frames[frame].script);
}

tally_key own_line_behind(const inquiry *in, const model_metric *metric, uint32_t function) {
    const model *profile = in->profile;
    g_auto(subtotals) lines = subtotals_new();
    for (uint32_t f = 0; f < profile->frame_count; f++)
        if (metric->frame_self[f] && place_of_frame(profile, f).function == function)
            tally_add(&lines, place_of_frame(profile, in->code.frames[f].own), 1,
                      metric->frame_self[f]);
    tally_entry top = tally_top(&lines);
    return top.weight > metric->function_self[function] / 2 ? top.key : NO_PLACE;
}

const char *say_own_caller(inquiry *in, const model_metric *metric, uint32_t function) {
    if (function == MODEL_NONE || in->code.traits[function] & CODE_OWN)
        return "";
    tally_key caller = own_line_behind(in, metric, function);
    if (caller.function == MODEL_NONE)
        return "";
    return say(in, " Your code gets there mostly from %s.", say_place(in, caller));
}

tally_key findings_hottest_line(const model *profile, uint32_t function) {
    g_auto(subtotals) lines = subtotals_new();
    for (const model_line *line = profile->lines; line < profile->lines + profile->line_count;
         line++)
        if (line->function == function)
            tally_add(&lines, (tally_key){.line = line->line}, 1,
                      line->cpu.self_ns == MODEL_UNKNOWN ? line->wall.self_ns
                                                         : line->cpu.self_ns - line->cpu.native_ns);
    return (tally_key){.function = function, .line = tally_top(&lines).key.line};
}
