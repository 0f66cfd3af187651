#include "analyze/usage.h"

#include <math.h>

static const process_usage UNUSED = {
    .resident_bytes = MODEL_UNKNOWN, .heap_bytes = MODEL_UNKNOWN, .resident_change = NAN};

static void add_known(uint64_t *sum, uint64_t bytes) {
    if (bytes != MODEL_UNKNOWN)
        *sum = bytes + (*sum == MODEL_UNKNOWN ? 0 : *sum);
}

static void add_interval(process_usage *usage, const model_interval *interval) {
    usage->elapsed_ns += interval->duration_ns;
    if (interval->rss_bytes != MODEL_UNKNOWN && usage->resident_bytes != MODEL_UNKNOWN)
        usage->resident_change = (isnan(usage->resident_change) ? 0 : usage->resident_change) +
                                 (double)interval->rss_bytes - (double)usage->resident_bytes;
    usage->resident_bytes = interval->rss_bytes;
    usage->heap_bytes = interval->heap_bytes;
}

process_usage *usage_of(const model *profile) {
    process_usage *all = g_new(process_usage, profile->process_count + 1);
    process_usage *sum = &all[profile->process_count];
    for (process_usage *each = all; each <= sum; each++)
        *each = UNUSED;
    for (uint32_t i = 0; i < profile->interval_count; i++) {
        process_usage *own = &all[profile->intervals[i].process];
        add_interval(own, &profile->intervals[i]);
        sum->elapsed_ns = MAX(sum->elapsed_ns, own->elapsed_ns);
    }
    for (uint32_t i = 0; sum->elapsed_ns && i < profile->process_count; i++) {
        if (model_ending_of(&profile->processes[i]) != ENDING_UNKNOWN)
            all[i] = (process_usage){all[i].elapsed_ns, 0, MODEL_UNKNOWN, MODEL_UNKNOWN, NAN};
        all[i].cores = (double)profile->processes[i].cpu_ns / (double)sum->elapsed_ns;
        sum->cores += all[i].cores;
        add_known(&sum->resident_bytes, all[i].resident_bytes);
        add_known(&sum->heap_bytes, all[i].heap_bytes);
        if (!isnan(all[i].resident_change))
            sum->resident_change =
                all[i].resident_change + (isnan(sum->resident_change) ? 0 : sum->resident_change);
    }
    return all;
}

double usage_collector_share(const model *profile, bool *estimated) {
    const model_metric *cpu = &profile->metrics[METRIC_CPU];
    for (const model_phase *phase = profile->phases; phase < profile->phases + profile->phase_count;
         phase++) {
        const model_function *function = &profile->functions[phase->function];
        if (cpu->sum && g_str_equal(function->name, "(gc)")) {
            *estimated = function->estimated || cpu->distorted;
            return model_share(cpu, cpu->function_total[phase->function]);
        }
    }
    return NAN;
}
