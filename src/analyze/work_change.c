#include "analyze/work_change.h"

static const double LEAST_COMMON_PART = 0.4;
enum { FIRST, LAST, ENDS };
enum { FEWEST_SAMPLES = 300 };

bool work_moves_on(const model *profile, uint32_t process, uint64_t from_ns) {
    const model_process *run = &profile->processes[process];
    uint64_t start_ns = filter_clamp(&profile->filter, run->start_ns);
    uint64_t end_ns = start_ns + run->duration_ns;
    start_ns = CLAMP(from_ns, start_ns, end_ns);
    uint64_t third_ns = (end_ns - start_ns) / 3;

    g_autofree double *counts = g_new0(double, (size_t)profile->function_count *ENDS);
    double sums[ENDS] = {0};
    for (uint32_t i = 0; i < profile->sample_count; i++) {
        const model_sample *sample = &profile->samples[i];
        const model_frame *script = model_script_frame(profile, sample->frame);
        int end = sample->start_ns >= end_ns - third_ns ? LAST : FIRST;
        if (sample->state != VMS_STATE_RUNNING || model_process_of(profile, script->node) != run ||
            sample->start_ns < start_ns ||
            (end == FIRST && sample->start_ns >= start_ns + third_ns))
            continue;
        counts[(size_t)profile->nodes[script->node].function * ENDS + (size_t)end] +=
            (double)sample->count;
        sums[end] += (double)sample->count;
    }
    if (MIN(sums[FIRST], sums[LAST]) < FEWEST_SAMPLES)
        return false;
    double common = 0;
    for (size_t i = 0; i < profile->function_count; i++)
        common += MIN(counts[i * ENDS + FIRST] / sums[FIRST], counts[i * ENDS + LAST] / sums[LAST]);
    return common < LEAST_COMMON_PART;
}
