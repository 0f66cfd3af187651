/* The figures that come of comparing two profiles. diff.h computes them. */
#ifndef VMSCOPE_ANALYZE_DIFF_RESULT_H
#define VMSCOPE_ANALYZE_DIFF_RESULT_H

#include "read/model.h"

/* The same function in both profiles. One side is MODEL_NONE if it ran only in the other. */
typedef struct diff_pair {
    uint32_t old_function;
    uint32_t new_function;
} diff_pair;

typedef struct diff_row {
    diff_pair pair; /* Both are MODEL_NONE in the row of the whole program. */
    double old_self;
    double new_self;
    double old_total;
    double new_total;
    /* In a row of totals: the cost of the function itself and of the libraries that it calls. */
    double old_direct;
    double new_direct;
    double noise;      /* How far the self value can move by chance. 0 for an exact count. */
    double net_change; /* The change of the self value, less the drift. */
    bool significant;  /* The net change is beyond noise. */
} diff_row;

typedef struct diff_result {
    const model *old_profile;
    const model *new_profile;
    model_metric_id metric;
    double old_runs; /* The number of runs that the old values were divided by. */
    double new_runs;
    /* The change in the machine's speed: 0.1 if every function took about a tenth longer. 0 for
     * counts. */
    double drift;
    diff_row whole;
    /* Functions with a value on either side, but (profiler). Significant ones come first, and
     * then the largest change of the self value. */
    diff_row *rows;
    uint32_t row_count;
    uint32_t significant_count;
    /* The user's own functions that have callees, first those in which the change arose. In these
     * rows the self values, the noise and the net change are those of the total. */
    diff_row *totals;
    uint32_t total_count;
    /* The self values of the new functions, less those of the functions that have vanished. */
    double unpaired_change;
} diff_result;

/* The function as the new profile has it, or else as the old one does. Not for `whole`. */
static inline const model_function *diff_function(const diff_result *result, const diff_row *row) {
    return row->pair.new_function != MODEL_NONE
               ? &result->new_profile->functions[row->pair.new_function]
               : &result->old_profile->functions[row->pair.old_function];
}

#endif
