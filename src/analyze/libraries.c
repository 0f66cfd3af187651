#include "analyze/libraries.h"

subtotals libraries_by_line(const model *profile) {
    subtotals lines = subtotals_new();
    for (uint32_t i = 0; i < profile->sample_count; i++) {
        const model_sample *sample = &profile->samples[i];
        const model_frame *script = model_script_frame(profile, sample->frame);
        subtotal_key key = {.function = profile->nodes[script->node].function,
                            .line = script->line,
                            .text = sample->library};
        if (sample->library && sample->cpu_ns && key.function != MODEL_FN_PROFILER)
            subtotals_at(&lines, key)->sums[0] += (double)sample->cpu_ns;
    }
    subtotals_sort(&lines, 0);
    return lines;
}
