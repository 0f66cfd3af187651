#include "export/call_graph.h"

/* What one node adds to an edge. Links are not visited in the order of their nodes, and a large
 * tree's figures are not in the cache, so each link has a copy of those that every format needs. */
typedef struct call_graph_link {
    uint32_t other_end : 31;
    uint32_t recursive : 1;
    uint32_t node;
    uint64_t calls;
    uint64_t self;
    uint64_t total;
} call_graph_link;

enum { LINKS_AHEAD = 16 };

static bool is_link(const model *profile, uint32_t node) {
    return profile->nodes[node].depth && !export_skips(profile, node);
}

static uint32_t end_of(const model *profile, uint32_t node, call_graph_order end) {
    const model_node *at = &profile->nodes[node];
    return (end == BY_CALLER && at->depth ? &profile->nodes[at->parent] : at)->function;
}

/* A counting sort, which keeps the whole export linear in the number of nodes. */
static void sort_links(call_graph *graph) {
    const model *profile = graph->profile;
    const model_metric *first = &profile->metrics[graph->metrics[0]];
    call_graph_order order = graph->order, other = order == BY_CALLER ? BY_CALLEE : BY_CALLER;
    /* Placing a function's links moves its entry here on to the start of the next function's. */
    uint32_t *next = graph->starts + 1;
    for (uint32_t node = 0; node < profile->node_count; node++)
        next[end_of(profile, node, order) + 1] += is_link(profile, node);
    for (uint32_t function = 0; function < profile->function_count; function++)
        next[function + 1] += next[function];
    for (uint32_t node = 0; node < profile->node_count; node++) {
        uint32_t later = MIN(node + LINKS_AHEAD, profile->node_count - 1);
        __builtin_prefetch(&graph->links[next[end_of(profile, later, order)]], 1);
        if (is_link(profile, node))
            graph->links[next[end_of(profile, node, order)]++] =
                (call_graph_link){.other_end = end_of(profile, node, other),
                                  .recursive = profile->nodes[node].recursive,
                                  .node = node,
                                  .calls = profile->metrics[METRIC_CALLS].node_self[node],
                                  .self = first->node_self[node],
                                  .total = first->node_total[node]};
    }
}

call_graph call_graph_begin(const model *profile, const model_metric_id *metrics,
                            size_t metric_count, call_graph_order order) {
    call_graph graph = {.profile = profile,
                        .metrics = metrics,
                        .metric_count = metric_count,
                        .order = order,
                        .links = g_new(call_graph_link, profile->node_count + 1),
                        .starts = g_new0(uint32_t, profile->function_count + 2),
                        .places = g_new0(uint32_t, profile->function_count),
                        .edges = g_array_new(FALSE, FALSE, sizeof(call_graph_edge))};
    sort_links(&graph);
    return graph;
}

static call_graph_edge *edge_with(call_graph *graph, uint32_t function, uint32_t other_end) {
    bool outward = graph->order == BY_CALLER;
    uint32_t caller = outward ? function : other_end, callee = outward ? other_end : function;
    uint32_t *place = &graph->places[other_end];
    if (*place < graph->edges->len) {
        call_graph_edge *known = &g_array_index(graph->edges, call_graph_edge, *place);
        if (known->caller == caller && known->callee == callee)
            return known;
    }
    *place = graph->edges->len;
    g_array_append_vals(graph->edges, &(call_graph_edge){.caller = caller, .callee = callee}, 1);
    return &g_array_index(graph->edges, call_graph_edge, *place);
}

const call_graph_edge *call_graph_edges(call_graph *graph, uint32_t function, uint32_t *count) {
    const model_metric *metrics = graph->profile->metrics;
    uint32_t last_link = MAX(graph->starts[graph->profile->function_count], 1) - 1;
    g_array_set_size(graph->edges, 0);
    for (uint32_t at = graph->starts[function]; at < graph->starts[function + 1]; at++) {
        const call_graph_link *link = &graph->links[at];
        uint32_t later_node = graph->links[MIN(at + LINKS_AHEAD, last_link)].node;
        for (size_t i = 1; i < graph->metric_count; i++)
            __builtin_prefetch(&metrics[graph->metrics[i]].node_total[later_node]);
        call_graph_edge *edge = edge_with(graph, function, link->other_end);
        edge->calls += link->calls;
        edge->self += link->self;
        if (link->recursive)
            continue;
        edge->outermost_calls += link->calls;
        edge->totals[0] += link->total;
        for (size_t i = 1; i < graph->metric_count; i++)
            edge->totals[i] += metrics[graph->metrics[i]].node_total[link->node];
    }
    *count = graph->edges->len;
    return (const call_graph_edge *)(void *)graph->edges->data;
}

void call_graph_end(call_graph *graph) {
    g_free(graph->links);
    g_free(graph->starts);
    g_free(graph->places);
    g_array_unref(graph->edges);
}
