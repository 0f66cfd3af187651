/* What changed between two profiles, by function. docs/compare.md gives the rules in words. */
#ifndef VMSCOPE_ANALYZE_DIFF_H
#define VMSCOPE_ANALYZE_DIFF_H

#include "read/model.h"

/* The same function in both profiles. One side is MODEL_NONE if it ran only in the other. */
typedef struct diff_pair {
    uint32_t old_function;
    uint32_t new_function;
} diff_pair;

/* Pairs every function that is in either tree, also when its line, its folder or its name has
 * changed.
 * Returns a new array of diff_pair. */
GArray *diff_match(const model *old_profile, const model *new_profile);

#define DIFF_DEFAULT_DRIFT 0.3

typedef struct diff_options {
    /* The largest change in speed, common to all functions, that is put down to the machine. */
    double max_drift;
    /* Compares the means of the runs that each profile holds, and adds their spread to the noise.
     */
    bool per_run;
} diff_options;

typedef struct diff_row {
    diff_pair pair; /* Both are MODEL_NONE in the row of the whole program. */
    double old_self;
    double new_self;
    double old_total;
    double new_total;
    double
        old_direct; /* In a row of totals: the function itself, and the libraries that it calls. */
    double new_direct;
    double noise;      /* How far the self value can move by chance. 0 for an exact count. */
    double net_change; /* Of the self value, without the drift. */
    bool significant;  /* The net change is beyond noise. */
} diff_row;

typedef struct diff_result {
    const model *old_profile;
    const model *new_profile;
    model_metric_id metric;
    double old_runs; /* What values were divided by. */
    double new_runs;
    double drift; /* 0.1 if every function took about a tenth longer; 0 for counts. */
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
    double unpaired_change; /* The self values of the new functions, less those of the gone. */
} diff_result;

/* Both profiles must have measured `metric`, and outlive the result. `pairs` is from diff_match.
 * NULL options are the defaults. */
diff_result *diff_compare(const model *old_profile, const model *new_profile, const GArray *pairs,
                          model_metric_id metric, const diff_options *options);
void diff_free(diff_result *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(diff_result, diff_free)

/* True if the row, or `whole`, grew by more than `limit`, where 0.1 is a tenth. */
bool diff_exceeds(const diff_result *result, const diff_row *row, double limit);

/* The same for one of `totals`. Work that only moved from one caller to another does not count. */
bool diff_total_exceeds(const diff_result *result, const diff_row *row, double limit);

/* The function as the new profile has it, or else as the old one does. Not for `whole`. */
static inline const model_function *diff_function(const diff_result *result, const diff_row *row) {
    return row->pair.new_function != MODEL_NONE
               ? &result->new_profile->functions[row->pair.new_function]
               : &result->old_profile->functions[row->pair.old_function];
}

#endif
