#include "analyze/blame.h"

static bool is_own(const model *profile, uint32_t function) {
    return function != MODEL_NONE && model_is_own(&profile->functions[function]);
}

blame *blame_frames(const model *profile) {
    blame *all = g_new0(blame, profile->frame_count + 1);
    for (uint32_t f = 0; f < profile->frame_count; f++) {
        const model_frame *frame = &profile->frames[f];
        uint32_t function = profile->nodes[frame->node].function;
        vms_kind kind = profile->functions[function].kind;
        bool has_script_caller =
            frame->parent != MODEL_NONE && profile->frames[frame->parent].script != MODEL_NONE;
        if (!has_script_caller || is_own(profile, function) ||
            (kind == VMS_KIND_SCRIPT && !all[frame->parent].is_own)) {
            all[f] = (blame){function, frame->line, MODEL_NONE, is_own(profile, function)};
            continue;
        }
        all[f] = all[frame->parent];
        if (all[f].callee == MODEL_NONE && kind != VMS_KIND_REGION)
            all[f].callee = function;
    }
    return all;
}

blame blame_of_key(const model *profile, subtotal_key key) {
    return (blame){key.function, key.line, key.cause_function, is_own(profile, key.function)};
}
