/* The user's own functions by total cost, and where in each that cost lies. */
#ifndef VMSCOPE_ANALYZE_OWN_CODE_H
#define VMSCOPE_ANALYZE_OWN_CODE_H

#include "read/model.h"

/* A block, lambda or comprehension that runs under the function that holds it counts as part of
 * that function, with its own lines. */
typedef struct own_cost {
    uint32_t function;
    uint64_t total;
    uint32_t line; /* The one with the highest total, or 0 if no line is known. */
    uint64_t line_total;
    uint32_t callee; /* What takes most of that line's cost, or MODEL_NONE for the line itself. */
    uint64_t callee_total;
    /* The function only passes its work on to other code of the user's, as `main` or a launcher
     * script does, so its row would repeat another. A function that a library calls, such as an
     * action or a test, is never a relay. */
    bool is_relay;
} own_cost;

/* The function that `function` counts for: `caller` if it is a block or a lambda written inside
 * that, and otherwise itself. `caller` is the nearest function of the user's further out, or
 * MODEL_NONE. */
uint32_t own_code_owner(const model *profile, uint32_t function, uint32_t caller);

/* A new array of own_cost, costliest first, for one of the model's metrics or a part of one.
 * Functions below `least_share` of it are left out, which spares a large profile most of the work.
 */
GArray *own_code_costs(const model *profile, const model_metric *metric, double least_share);

/* For each of the user's functions, its self value and that of the libraries that it calls, which
 * is what --hide-library gives it. For g_free. */
uint64_t *own_code_direct(const model *profile, const model_metric *metric);

#endif
