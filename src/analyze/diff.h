/* What changed between two profiles, by function. docs/compare.md gives the rules in words. */
#ifndef VMSCOPE_ANALYZE_DIFF_H
#define VMSCOPE_ANALYZE_DIFF_H

#include "analyze/diff_result.h"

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

#endif
