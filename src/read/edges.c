#include "read/model.h"
#include "read/rows.h"

typedef struct open_edge {
    model_edge edge;
    /* The `end` of the edge's last node that was not recursive. A node before this repeats the
     * edge. */
    uint32_t open_until;
} open_edge;

static open_edge edge_into(const model *profile, uint32_t n) {
    const model_node *node = &profile->nodes[n];
    uint32_t caller =
        node->parent == MODEL_NONE ? MODEL_NONE : profile->nodes[node->parent].function;
    return (open_edge){.edge = {.caller = caller, .callee = node->function}};
}

GArray *model_edges(const model *profile, model_metric_id metric) {
    const model_metric *values = &profile->metrics[metric];
    g_auto(row_set) found = KEYED_ROWS(open_edge, edge.callee, NULL);
    for (uint32_t n = 0; n < profile->node_count; n++) {
        const model_node *node = &profile->nodes[n];
        if (node->parent == MODEL_NONE)
            continue;
        open_edge later = edge_into(profile, MIN(n + ROWS_AHEAD, profile->node_count - 1));
        rows_prefetch(&found, &later);
        open_edge key = edge_into(profile, n), *sums = rows_add(&found, &key);
        sums->edge.calls += profile->metrics[METRIC_CALLS].node_self[n];
        sums->edge.self += values->node_self[n];
        if (n >= sums->open_until) {
            sums->edge.total += values->node_total[n];
            sums->open_until = node->end;
        }
    }
    GArray *edges = g_array_sized_new(FALSE, FALSE, sizeof(model_edge), found.count);
    ROWS_EACH(const open_edge, sums, &found)
    g_array_append_val(edges, sums->edge);
    return edges;
}
