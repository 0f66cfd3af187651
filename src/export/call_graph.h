/* The nodes of a tree, grouped into the edges of its call graph. */
#ifndef VMSCOPE_EXPORT_CALL_GRAPH_H
#define VMSCOPE_EXPORT_CALL_GRAPH_H

#include "export/export.h"

typedef enum call_graph_order { BY_CALLER, BY_CALLEE } call_graph_order;

/* All calls from one function to another. */
typedef struct call_graph_edge {
    uint32_t caller;
    uint32_t callee;
    uint64_t calls;
    uint64_t outermost_calls; /* The calls that are not recursive. */
    uint64_t self;            /* The callee's self value in the first metric. */
    /* Over outermost calls, so that the edges into a function add up to its total. */
    uint64_t totals[METRIC_COUNT];
} call_graph_edge;

typedef struct call_graph {
    const model *profile;
    const model_metric_id *metrics;
    size_t metric_count;
    call_graph_order order;
    struct call_graph_link *links;
    uint32_t *starts; /* By function, where its links begin. They end where the next one's do. */
    uint32_t *places; /* By function, where its edge was last put in `edges`. */
    GArray *edges;
} call_graph;

call_graph call_graph_begin(const model *profile, const model_metric_id *metrics,
                            size_t metric_count, call_graph_order order);

/* The edges from `function`, or to it with BY_CALLEE. They last until the next call. */
const call_graph_edge *call_graph_edges(call_graph *graph, uint32_t function, uint32_t *count);

void call_graph_end(call_graph *graph);

#endif
