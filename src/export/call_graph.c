#include "export/call_graph.h"

/* A node as one part of an edge. */
typedef struct call_graph_link {
    uint32_t ends[2]; /* Indexed by call_graph_order. */
    uint32_t node;
    bool recursive;
} call_graph_link;

enum { LINKS_AHEAD = 16 };

/* A stable counting sort, which keeps the whole export linear in the number of nodes. */
static void sort_links(call_graph *graph, call_graph_order end) {
    g_autofree uint32_t *starts = g_new0(uint32_t, graph->profile->function_count + 1);
    g_autofree call_graph_link *unsorted = graph->links;
    graph->links = g_new0(call_graph_link, graph->link_count);
    for (uint32_t i = 0; i < graph->link_count; i++)
        starts[unsorted[i].ends[end] + 1]++;
    for (uint32_t function = 0; function < graph->profile->function_count; function++)
        starts[function + 1] += starts[function];
    for (uint32_t i = 0; i < graph->link_count; i++) {
        const call_graph_link *later = &unsorted[MIN(i + LINKS_AHEAD, graph->link_count - 1)];
        __builtin_prefetch(&graph->links[starts[later->ends[end]]], 1);
        graph->links[starts[unsorted[i].ends[end]]++] = unsorted[i];
    }
}

call_graph call_graph_begin(const model *profile, const model_metric_id *metrics,
                            size_t metric_count, call_graph_order order) {
    call_graph graph = {.profile = profile,
                        .metrics = metrics,
                        .metric_count = metric_count,
                        .links = g_new0(call_graph_link, profile->node_count),
                        .order = order};
    for (uint32_t node = 0; node < profile->node_count; node++) {
        const model_node *at = &profile->nodes[node];
        if (at->depth && !export_skips(profile, node))
            graph.links[graph.link_count++] = (call_graph_link){
                {profile->nodes[at->parent].function, at->function}, node, at->recursive};
    }
    sort_links(&graph, order == BY_CALLER ? BY_CALLEE : BY_CALLER);
    sort_links(&graph, order);
    return graph;
}

/* Sorted links visit nodes in no order, and a large tree's figures are not in the cache. */
__attribute__((always_inline)) static inline void fetch_ahead(const call_graph *graph,
                                                              uint32_t at) {
    const model_metric *metrics = graph->profile->metrics;
    uint32_t node = graph->links[MIN(at + LINKS_AHEAD, graph->link_count - 1)].node;
    __builtin_prefetch(&metrics[METRIC_CALLS].node_self[node]);
    __builtin_prefetch(&metrics[graph->metrics[0]].node_self[node]);
    for (size_t i = 0; i < graph->metric_count; i++)
        __builtin_prefetch(&metrics[graph->metrics[i]].node_total[node]);
}

bool call_graph_next(call_graph *graph, uint32_t function, call_graph_edge *edge) {
    const call_graph_link *links = graph->links;
    uint32_t at = graph->next_link;
    if (at == graph->link_count || links[at].ends[graph->order] != function)
        return false;
    const model_metric *metrics = graph->profile->metrics;
    *edge =
        (call_graph_edge){.caller = links[at].ends[BY_CALLER], .callee = links[at].ends[BY_CALLEE]};
    for (; at < graph->link_count && links[at].ends[BY_CALLER] == edge->caller &&
           links[at].ends[BY_CALLEE] == edge->callee;
         at++) {
        uint32_t node = links[at].node;
        fetch_ahead(graph, at);
        edge->calls += metrics[METRIC_CALLS].node_self[node];
        edge->self += metrics[graph->metrics[0]].node_self[node];
        if (links[at].recursive)
            continue;
        edge->outermost_calls += metrics[METRIC_CALLS].node_self[node];
        for (size_t i = 0; i < graph->metric_count; i++)
            edge->totals[i] += metrics[graph->metrics[i]].node_total[node];
    }
    graph->next_link = at;
    return true;
}

void call_graph_end(call_graph *graph) { g_clear_pointer(&graph->links, g_free); }
