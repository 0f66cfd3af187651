#include "export/line_costs.h"

#include <string.h>

static void add(row_set *costs, const model *profile, uint32_t frame, uint32_t callee,
                size_t column, uint64_t value) {
    const model_frame *at = &profile->frames[frame];
    if (!at->line || !value)
        return;
    line_cost *sums =
        rows_add(costs, &(line_cost){profile->nodes[at->node].function, callee, at->line, {0}});
    sums->values[column] += value;
}

static int by_pair(const line_cost *a, const line_cost *b) {
    return a->function != b->function ? order_of(a->function, b->function)
                                      : order_of(a->callee, b->callee);
}

static int by_pair_then_cost(const void *left, const void *right, G_GNUC_UNUSED void *context) {
    const line_cost *a = left, *b = right;
    return by_pair(a, b) ? by_pair(a, b) : order_of(b->values[0], a->values[0]);
}

/* Frames with an id below the profile's node_count are skipped: they have no line, and nor have
 * their callers. */
row_set line_costs_of(const model *profile, const model_metric_id *metrics, size_t metric_count) {
    row_set costs = KEYED_ROWS(line_cost, line, NULL);
    uint32_t first = profile->node_count, count = profile->frame_count - first;
    g_autofree uint64_t *totals = g_new(uint64_t, count + 1);
    for (size_t column = 0; column < metric_count; column++) {
        const uint64_t *selves = profile->metrics[metrics[column]].frame_self + first;
        memcpy(totals, selves, count * sizeof *totals);
        for (uint32_t i = count; i-- > 0;) {
            const model_frame *frame = &profile->frames[first + i];
            const model_node *node = &profile->nodes[frame->node];
            add(&costs, profile, first + i, MODEL_NONE, column, selves[i]);
            if (frame->parent < first || frame->parent == MODEL_NONE)
                continue;
            totals[frame->parent - first] += totals[i];
            add(&costs, profile, frame->parent, node->function, column,
                node->recursive ? 0 : totals[i]);
        }
    }
    rows_sort(&costs, by_pair_then_cost);
    return costs;
}

const line_cost *line_costs_find(const row_set *costs, uint32_t function, uint32_t callee,
                                 uint32_t *count) {
    const line_cost *all = costs->data, wanted = {.function = function, .callee = callee};
    uint32_t low = 0;
    for (uint32_t high = costs->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (by_pair(&all[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (*count = 0; low + *count < costs->count && by_pair(&all[low + *count], &wanted) == 0;)
        ++*count;
    return *count ? all + low : NULL;
}
