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

typedef struct noise_request {
    const model *profile;
    model_metric_id metric;
    bool of_totals;
} noise_request;

static const uint64_t *by_function(const noise_request *of, model_metric_id metric) {
    const model_metric *values = &of->profile->metrics[metric];
    return of->of_totals ? values->function_total : values->function_self;
}

static double waiting_variance(const noise_request *of, uint32_t function) {
    if (uncorrected(of->metric) != METRIC_RAW_WALL)
        return 0;
    double wall = (double)by_function(of, METRIC_RAW_WALL)[function];
    double cpu = (double)by_function(of, METRIC_RAW_CPU)[function];
    return CLAMP(wall - cpu, 0, MOST_WAITING_PER_CPU_TIME * cpu) * SCHEDULER_SLICE_NS;
}

/* Ticks that miss one function land in another, so the variance of the sum is less than that of its
 * parts added up. */
static void adjust_for_time(const noise_request *of, double *variances) {
    const model *profile = of->profile;
    const model_metric *raw = &profile->metrics[uncorrected(of->metric)];
    double *whole = &variances[profile->function_count];
    double tick_variance = raw->sum ? square(*whole / (double)raw->sum) : 0;
    *whole =
        tick_variance + time_variance((double)profile->metrics[of->metric].sum, (double)raw->sum);
    for (uint32_t id = 0; id < profile->function_count; id++) {
        uint64_t raw_value = by_function(of, uncorrected(of->metric))[id];
        double waiting = waiting_variance(of, id);
        variances[id] *= 1 - model_share(raw, raw_value);
        variances[id] += tick_variance + waiting +
                         time_variance((double)by_function(of, of->metric)[id], (double)raw_value);
        *whole += of->of_totals ? 0 : waiting;
    }
}

/* Nodes are in order of run, so each run's values are complete when the next begins. */
static double *squares_by_run(const noise_request *of) {
    const model *profile = of->profile;
    const model_metric *values = &profile->metrics[of->metric];
    uint32_t whole = profile->function_count;
    double *squares = g_new0(double, whole + 1);
    g_autofree double *in_run = g_new0(double, whole + 1);
    for (uint32_t first = 0, node = 0; node < profile->node_count; node++) {
        uint32_t function = profile->nodes[node].function;
        if (function != MODEL_FN_PROFILER) {
            uint64_t total = profile->nodes[node].recursive ? 0 : values->node_total[node];
            in_run[function] += (double)(of->of_totals ? total : values->node_self[node]);
            in_run[whole] += (double)values->node_self[node];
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

/* The spread between runs includes their sampling noise. But a few runs can agree by luck, so the
 * spread alone would be too small. */
static void average_over_runs(const noise_request *of, double *variances) {
    const model *profile = of->profile;
    g_autofree double *squares = squares_by_run(of);
    double runs = profile->run_count;
    for (uint32_t id = 0; id <= profile->function_count; id++) {
        double sum = (double)(id < profile->function_count ? by_function(of, of->metric)[id]
                                                           : profile->metrics[of->metric].sum);
        double spread = (squares[id] - square(sum) / runs) / (runs - 1);
        variances[id] = MAX(variances[id] / square(runs), spread / runs);
    }
}

double *diff_variances(const model *profile, model_metric_id metric, bool per_run, bool of_totals) {
    noise_request of = {profile, metric, of_totals};
    double *variances = g_new0(double, profile->function_count + 1);
    g_autofree double *in_callees = of_totals ? g_new0(double, profile->node_count + 1) : NULL;
    for (uint32_t n = profile->node_count; n-- > 0;) {
        const model_node *node = &profile->nodes[n];
        double variance = sampling_variance(profile, metric, n);
        variances[profile->function_count] += variance;
        variance += of_totals ? in_callees[n] : 0;
        if (of_totals && node->parent != MODEL_NONE)
            in_callees[node->parent] += variance;
        if (!of_totals || !node->recursive)
            variances[node->function] += variance;
    }
    if (diff_is_timed(metric))
        adjust_for_time(&of, variances);
    if (per_run && profile->run_count > 1)
        average_over_runs(&of, variances);
    return variances;
}
