/* What each line of a function cost by itself, and through each function that it called. */
#ifndef VMSCOPE_EXPORT_LINE_COSTS_H
#define VMSCOPE_EXPORT_LINE_COSTS_H

#include "read/model.h"
#include "read/rows.h"

typedef struct line_cost {
    uint32_t function;
    uint32_t callee;               /* MODEL_NONE for the line's own cost. */
    uint32_t line;                 /* Never 0. */
    uint64_t values[METRIC_COUNT]; /* As in call_graph_edge, a recursive call has none. */
} line_cost;

/* A new set of line_cost: by function, then by callee, and then the costliest first. */
row_set line_costs_of(const model *profile, const model_metric_id *metrics, size_t metric_count);

/* The costs of one function and callee, which follow each other. */
const line_cost *line_costs_find(const row_set *costs, uint32_t function, uint32_t callee,
                                 uint32_t *count);

#endif
