/* How far the figures of one profile can be from those of another run of the same program. */
#ifndef VMSCOPE_ANALYZE_DIFF_NOISE_H
#define VMSCOPE_ANALYZE_DIFF_NOISE_H

#include "read/model.h"

/* The variance of each function's self value or total, and after them that of the metric's sum, as
 * a new array. With `per_run` they are the variances of the means over the profile's runs. */
double *diff_variances(const model *profile, model_metric_id metric, bool per_run, bool of_totals);

/* True for a metric that follows the speed of the machine. */
static inline bool diff_is_timed(model_metric_id metric) {
    return model_metric_describe(metric)->unit == UNIT_NANOSECONDS || metric == METRIC_SAMPLES;
}

#endif
