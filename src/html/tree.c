/* The call tree, split by line, and cut down to what a browser opens quickly. What is cut keeps its
 * weight. */
#include <string.h>

#include "html/page.h"

enum { MOST_FRAMES = 100000, MOST_DEPTH = 2000 };

static const model_node *node_at(const model *profile, uint32_t frame) {
    return &profile->nodes[profile->frames[frame].node];
}

static void weigh_by(const model *profile, const model_metric *metric, uint64_t *totals,
                     float *weights) {
    memcpy(totals, metric->frame_self, profile->frame_count * sizeof *totals);
    for (uint32_t f = profile->frame_count; f-- > 0;) {
        weights[f] = MAX(weights[f], (float)model_share(metric, totals[f]));
        if (profile->frames[f].parent != MODEL_NONE)
            totals[profile->frames[f].parent] += totals[f];
    }
}

/* A frame's largest share of any metric. No child outweighs its parent, and a parent comes first,
 * so the heaviest frames always form whole paths. Every thread keeps its root. */
static bool *choose_frames(page *out) {
    const model *profile = out->profile;
    g_autofree float *weights = g_new0(float, profile->frame_count);
    g_autofree uint64_t *totals = g_new(uint64_t, profile->frame_count + 1);
    for (size_t m = 0; m < out->metric_count; m++)
        weigh_by(profile, out->metrics[m].figures, totals, weights);
    bool too_deep = false;
    uint32_t with_figures = 0, shown = 0;
    for (uint32_t f = 0; f < profile->frame_count; f++) {
        const model_node *node = node_at(profile, f);
        if (node->function == MODEL_FN_PROFILER || !node->depth)
            weights[f] = 0;
        with_figures += weights[f] > 0;
        too_deep |= weights[f] > 0 && node->depth > MOST_DEPTH;
        if (node->depth > MOST_DEPTH)
            weights[f] = 0;
    }
    bool *kept = page_choose(weights, profile->frame_count, MOST_FRAMES);
    for (uint32_t f = 0; f < profile->frame_count; f++) {
        shown += kept[f];
        kept[f] |= profile->frames[f].parent == MODEL_NONE;
    }
    if (too_deep)
        page_omit(out, "paths",
                  "Stacks are cut at a depth of %d. Deeper frames count as “(left out)”.",
                  MOST_DEPTH);
    page_omit_rest(
        out, "paths", shown, with_figures,
        "call paths. The smallest count as “(left out)” in the flame graph. The figures of "
        "functions include them, until a filter is chosen on the page");
    return kept;
}

/* Lays the kept frames out depth first, and sets `owners`. Returns the frames in that order. */
static uint32_t *lay_out(page *out, const bool *kept, uint32_t *count) {
    const model *profile = out->profile;
    /* Each subtree's size is overwritten with the position of its root's next child. */
    g_autofree uint32_t *next = g_new0(uint32_t, profile->frame_count);
    for (uint32_t f = profile->frame_count; f-- > 0;) {
        uint32_t parent = profile->frames[f].parent;
        next[f] += kept[f];
        *(parent == MODEL_NONE ? count : &next[parent]) += next[f];
    }
    uint32_t *order = g_new0(uint32_t, *count), next_root = 0;
    out->owners = g_new(uint32_t, profile->frame_count);
    for (uint32_t f = 0; f < profile->frame_count; f++) {
        uint32_t parent = profile->frames[f].parent;
        if (!kept[f]) {
            bool is_cost = node_at(profile, f)->function == MODEL_FN_PROFILER;
            out->owners[f] = is_cost ? MODEL_NONE : out->owners[parent] | 1;
            continue;
        }
        uint32_t *free_position = parent == MODEL_NONE ? &next_root : &next[parent];
        uint32_t position = *free_position;
        *free_position += next[f];
        next[f] = position + 1;
        order[position] = f;
        out->owners[f] = 2 * position;
    }
    return order;
}

static void add_figures(const page *out, uint32_t count, const page_metric *metric) {
    g_autofree uint64_t *sums = g_new0(uint64_t, 2 * (size_t)count);
    for (uint32_t f = 0; f < out->profile->frame_count; f++)
        if (out->owners[f] != MODEL_NONE)
            sums[out->owners[f]] += metric->figures->frame_self[f];
    json_t *lists[] = {page_array(metric->json, "nodeSelf"),
                       page_array(metric->json, "nodeOmitted")};
    for (size_t i = 0; i < 2 * (size_t)count; i++)
        json_array_append_new(lists[i % 2], page_figure(sums[i]));
}

void page_add_tree(page *out) {
    const model *profile = out->profile;
    uint32_t count = 0;
    g_autofree bool *kept = choose_frames(out);
    g_autofree uint32_t *order = lay_out(out, kept, &count);

    json_t *tree = page_object(out->json, "tree");
    json_t *steps = page_array(tree, "up"), *functions = page_array(tree, "fn");
    json_t *lines = page_array(tree, "line"), *scopes = page_array(tree, "rootScope");
    for (uint32_t position = 0; position < count; position++) {
        const model_frame *frame = &profile->frames[order[position]];
        bool is_root = frame->parent == MODEL_NONE;
        json_array_append_new(steps,
                              page_figure(is_root ? 0 : position - out->owners[frame->parent] / 2));
        json_array_append_new(functions, page_function(out, profile->nodes[frame->node].function));
        json_array_append_new(lines, page_figure(frame->line));
        if (is_root)
            json_array_append_new(scopes, page_figure(profile->nodes[frame->node].thread));
    }
    for (size_t m = 0; m < out->metric_count; m++)
        add_figures(out, count, &out->metrics[m]);
}
