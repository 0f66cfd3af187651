#include "analyze/libraries.h"

subtotals libraries_by_line(const model *profile, uint32_t function) {
    subtotals lines = subtotals_new();
    for (uint32_t i = 0; i < profile->sample_count; i++) {
        const model_sample *sample = &profile->samples[i];
        if (!sample->library || !sample->cpu_ns)
            continue;
        const model_frame *script = model_script_frame(profile, sample->frame);
        subtotal_key key = {.function = profile->nodes[script->node].function,
                            .line = script->line,
                            .text = sample->library};
        if (function == MODEL_NONE ? key.function != MODEL_FN_PROFILER : key.function == function)
            subtotals_at(&lines, key)->sums[0] += (double)sample->cpu_ns;
    }
    subtotals_sort(&lines, 0);
    return lines;
}
