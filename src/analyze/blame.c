#include "analyze/blame.h"

static bool is_own(const model *profile, uint32_t function) {
    return function != MODEL_NONE && model_is_own(&profile->functions[function]);
}

blame blame_of_frame(const model *profile, uint32_t frame) {
    if (frame == MODEL_NONE)
        return BLAME_NOTHING;
    const model_frame *blamed = &profile->frames[profile->frames[frame].blamed];
    uint32_t function = profile->nodes[blamed->node].function;
    return (blame){function, blamed->line, profile->frames[frame].callee,
                   is_own(profile, function)};
}

blame blame_of_key(const model *profile, subtotal_key key) {
    return (blame){key.function, key.line, key.cause_function, is_own(profile, key.function)};
}
