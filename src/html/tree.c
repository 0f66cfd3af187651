/* The call tree, cut down to what a browser opens quickly. What is cut keeps its weight. */
#include "html/page.h"

enum { MOST_NODES = 50000, MOST_DEPTH = 2000 };

/* A node's largest share of any metric. No child outweighs its parent, and a parent comes first,
 * so the heaviest nodes always form whole paths. */
static float *weigh_nodes(page *out, uint32_t *with_figures) {
    const model *profile = out->profile;
    float *weights = g_new0(float, profile->node_count);
    for (size_t m = 0; m < out->metric_count; m++) {
        const model_metric *metric = out->metrics[m].figures;
        for (uint32_t i = 0; i < profile->node_count; i++)
            weights[i] = MAX(weights[i], (float)model_share(metric, metric->node_total[i]));
    }
    bool too_deep = false;
    for (uint32_t i = 0; i < profile->node_count; i++) {
        const model_node *node = &profile->nodes[i];
        if (node->function == MODEL_FN_PROFILER)
            weights[i] = 0;
        *with_figures += weights[i] > 0 && node->depth > 0;
        too_deep |= weights[i] > 0 && node->depth > MOST_DEPTH;
        if (node->parent != MODEL_NONE)
            weights[i] = node->depth > MOST_DEPTH ? 0 : MIN(weights[i], weights[node->parent]);
    }
    if (too_deep)
        page_omit(out, "Stacks are cut at a depth of %d. Deeper frames count as “(left out)”.",
                  MOST_DEPTH);
    return weights;
}

static void add_figures(const model *profile, const bool *kept, const page_metric *metric) {
    g_autofree uint64_t *omitted = g_new0(uint64_t, profile->node_count);
    for (uint32_t i = 0; i < profile->node_count; i++) {
        const model_node *node = &profile->nodes[i];
        if (!kept[i] && node->parent != MODEL_NONE && node->function != MODEL_FN_PROFILER)
            omitted[node->parent] += metric->figures->node_total[i];
    }
    json_t *selves = page_array(metric->json, "nodeSelf");
    json_t *omissions = page_array(metric->json, "nodeOmitted");
    for (uint32_t i = 0; i < profile->node_count; i++)
        if (kept[i]) {
            json_array_append_new(selves, page_figure(metric->figures->node_self[i]));
            json_array_append_new(omissions, page_figure(omitted[i]));
        }
}

void page_add_tree(page *out) {
    const model *profile = out->profile;
    uint32_t with_figures = 0;
    g_autofree float *weights = weigh_nodes(out, &with_figures);
    g_autofree bool *kept = page_choose(weights, profile->node_count, MOST_NODES);

    json_t *tree = page_object(out->json, "tree");
    json_t *steps = page_array(tree, "up"), *functions = page_array(tree, "fn");
    json_t *threads = page_array(tree, "rootThread");
    g_autofree uint32_t *position = g_new(uint32_t, profile->node_count);
    uint32_t count = 0;
    for (uint32_t i = 0; i < profile->node_count; i++) {
        const model_node *node = &profile->nodes[i];
        if (!kept[i])
            continue;
        position[i] = count++;
        bool is_root = node->parent == MODEL_NONE;
        json_array_append_new(steps,
                              page_figure(is_root ? 0 : position[i] - position[node->parent]));
        json_array_append_new(functions, page_function(out, node->function));
        if (is_root)
            json_array_append_new(threads, page_figure(node->thread));
    }
    for (size_t m = 0; m < out->metric_count; m++)
        add_figures(profile, kept, &out->metrics[m]);
    page_omit_rest(out, count - json_array_size(threads), with_figures,
                   "call paths. The smallest count as “(left out)” in the flame graph, and the "
                   "figures of functions include them");
}
