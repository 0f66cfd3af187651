/* Drift is the change in a machine's speed between two runs. It is estimated from the change that
 * most functions share. */
#ifndef VMSCOPE_ANALYZE_DIFF_DRIFT_H
#define VMSCOPE_ANALYZE_DIFF_DRIFT_H

#include "analyze/diff_result.h"

/* A function below this part of the whole program says nothing about drift, and cannot fail a
 * comparison against a limit. */
#define DIFF_SMALLEST_SHARE 0.01

typedef struct diff_drift {
    double change; /* 0.1 for a tenth slower. */
    double noise;
    /* Most functions changed by just `change`, which an edit to a program is unlikely to cause. */
    bool agreed;
} diff_drift;

/* Needs the rows of `result`, with their values and noise. `totals` has such a diff_row for the
 * total of each of the user's functions that has callees. */
diff_drift diff_find_drift(const diff_result *result, const GArray *totals, double max_drift);

#endif
