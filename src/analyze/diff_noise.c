#include "analyze/diff_noise.h"

#include <math.h>

/* Each is one standard deviation. Caches and memory layout move any time a little from run to run,
 * and the profiler's cost that was taken out is itself a measurement. */
#define TIME_JITTER 0.01
#define CORRECTION_ERROR 0.05

/* The exact clock has no ticks, but one interrupt or page fault lands in whatever is running. */
#define SHORTEST_TICK_NS 100e3

/* On a busy machine a function waits for a CPU, in stretches of about this length. Time off the CPU
 * beyond some multiple of the time on it is taken for sleep, which repeats well. */
#define SCHEDULER_SLICE_NS 10e6
#define MOST_WAITING_PER_CPU_TIME 4

static double square(double value) { return value * value; }

static model_metric_id uncorrected(model_metric_id metric) {
    if (metric == METRIC_WALL)
        return METRIC_RAW_WALL;
    return metric == METRIC_CPU ? METRIC_RAW_CPU : metric;
}

static double tick_length(const model *profile, model_metric_id metric, uint32_t node) {
    const model_process *process = model_process_of(profile, node);
    double tick_ns = (double)profile->threads[profile->nodes[node].thread].tick_ns;
    /* CPU time comes from ticks even with the exact clock. */
    if (process->exact_clock && process->ticks && uncorrected(metric) == METRIC_RAW_CPU)
        tick_ns =
            ((double)process->duration_ns - (double)process->paused_ns) / (double)process->ticks;
    return MAX(tick_ns, SHORTEST_TICK_NS);
}

/* A value that rests on n observations of weight w has the variance n·w·w. */
static double sampling_variance(const model *profile, model_metric_id metric, uint32_t node) {
    double value = (double)profile->metrics[uncorrected(metric)].node_self[node];
    double alloc_rate = (double)model_process_of(profile, node)->alloc_rate;
    switch (metric) {
    case METRIC_SAMPLES:
        return value;
    case METRIC_ALLOC_BYTES:
    case METRIC_LIVE_BYTES:
        return value * alloc_rate;
    case METRIC_ALLOCS:
    case METRIC_LIVE: {
        model_metric_id sizes = metric == METRIC_ALLOCS ? METRIC_ALLOC_BYTES : METRIC_LIVE_BYTES;
        return square(value) * alloc_rate /
               MAX(1.0, (double)profile->metrics[sizes].node_self[node]);
    }
    default:
        return diff_is_timed(metric) ? value * tick_length(profile, metric, node) : 0;
    }
}

static double time_variance(double value, double raw) {
    return square(TIME_JITTER * value) + square(CORRECTION_ERROR * (raw - value));
}

static double waiting_variance(const model *profile, model_metric_id metric, uint32_t function) {
    if (uncorrected(metric) != METRIC_RAW_WALL)
        return 0;
    double wall = (double)profile->metrics[METRIC_RAW_WALL].function_self[function];
    double cpu = (double)profile->metrics[METRIC_RAW_CPU].function_self[function];
    return CLAMP(wall - cpu, 0, MOST_WAITING_PER_CPU_TIME * cpu) * SCHEDULER_SLICE_NS;
}

/* Ticks that miss one function land in another, so the sum is known better than its parts. */
static void adjust_for_time(const model *profile, model_metric_id metric, double *variances) {
    const model_metric *values = &profile->metrics[metric];
    const model_metric *raw = &profile->metrics[uncorrected(metric)];
    double *whole = &variances[profile->function_count];
    double tick_variance = raw->sum ? square(*whole / (double)raw->sum) : 0;
    *whole = tick_variance + time_variance((double)values->sum, (double)raw->sum);
    for (uint32_t id = 0; id < profile->function_count; id++) {
        uint64_t raw_self = raw->function_self[id];
        double waiting = waiting_variance(profile, metric, id);
        variances[id] *= 1 - model_share(raw, raw_self);
        variances[id] += tick_variance + waiting +
                         time_variance((double)values->function_self[id], (double)raw_self);
        *whole += waiting;
    }
}

/* Nodes are in order of run, so each run's values are complete when the next begins. */
static double *squares_by_run(const model *profile, model_metric_id metric) {
    uint32_t whole = profile->function_count;
    double *squares = g_new0(double, whole + 1);
    g_autofree double *in_run = g_new0(double, whole + 1);
    for (uint32_t first = 0, node = 0; node < profile->node_count; node++) {
        uint32_t function = profile->nodes[node].function;
        if (function != MODEL_FN_PROFILER) {
            in_run[function] += (double)profile->metrics[metric].node_self[node];
            in_run[whole] += (double)profile->metrics[metric].node_self[node];
        }
        if (node + 1 < profile->node_count &&
            model_process_of(profile, node + 1)->run == model_process_of(profile, node)->run)
            continue;
        for (; first <= node; first++) {
            function = profile->nodes[first].function;
            squares[function] += square(in_run[function]);
            in_run[function] = 0;
        }
        squares[whole] += square(in_run[whole]);
        in_run[whole] = 0;
    }
    return squares;
}

/* The spread between runs includes their sampling noise, but few runs can agree by luck. */
static void average_over_runs(const model *profile, model_metric_id metric, double *variances) {
    const model_metric *values = &profile->metrics[metric];
    g_autofree double *squares = squares_by_run(profile, metric);
    double runs = profile->run_count;
    for (uint32_t id = 0; id <= profile->function_count; id++) {
        double sum =
            (double)(id < profile->function_count ? values->function_self[id] : values->sum);
        double spread = (squares[id] - square(sum) / runs) / (runs - 1);
        variances[id] = MAX(variances[id] / square(runs), spread / runs);
    }
}

double *diff_variances(const model *profile, model_metric_id metric, bool per_run) {
    double *variances = g_new0(double, profile->function_count + 1);
    for (uint32_t node = 0; node < profile->node_count; node++) {
        double variance = sampling_variance(profile, metric, node);
        variances[profile->nodes[node].function] += variance;
        variances[profile->function_count] += variance;
    }
    if (diff_is_timed(metric))
        adjust_for_time(profile, metric, variances);
    if (per_run && profile->run_count > 1)
        average_over_runs(profile, metric, variances);
    return variances;
}
