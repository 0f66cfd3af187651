/* The call tree as a list of stacks, for the formats that have a row for each. */
#ifndef VMSCOPE_EXPORT_STACKS_H
#define VMSCOPE_EXPORT_STACKS_H

#include "export/export.h"
#include "export/locations.h"

typedef struct export_stack {
    /* Locations, outermost first. The profile's function_count is the mark of a cut. The thread is
     * a frame only in the stack of its own self value. */
    const uint32_t *frames;
    uint32_t depth;
    uint32_t unchanged; /* How many frames are those of the stack before. */
    uint32_t thread;
    uint64_t values[METRIC_COUNT]; /* Self values, in the order of the walk's metrics. */
} export_stack;

/* Calls `each` for every stack with a value above 0, thread by thread. A subtree that is too deep
 * becomes the mark of a cut, which keeps all of its weight, with the heaviest functions under it.
 * Such a stack has no lines, and nor has any when `locations` is NULL. */
void export_each_stack(const export_job *job, const export_locations *locations,
                       const model_metric_id *metrics, size_t metric_count,
                       void (*each)(void *context, const export_stack *stack), void *context);

#endif
