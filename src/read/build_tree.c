/* Prunes the draft's tree and lays it out depth first. Parents come before their children in the
 * draft, so a pass backwards gives each subtree's size, and a pass forwards its place. */
#include "read/build.h"

static bool has_figures(const draft_node *node) {
    return node->calls || node->raw[WALL] || node->raw[CPU] || node->time[WALL] || node->time[CPU];
}

/* The number of nodes in each subtree, which is 0 for one that has no figures. */
static uint32_t *subtree_sizes(const draft_profile *draft, const selection *chosen) {
    uint32_t *sizes = g_new0(uint32_t, draft->tree.nodes.count + 1);
    g_autofree bool *has_record = g_new0(bool, draft->tree.nodes.count + 1);
    ROWS_EACH(const draft_detail, detail, &draft->details)
    if (detail->node != MODEL_NONE && chosen->fates[detail->node].node != MODEL_NONE)
        has_record[chosen->fates[detail->node].node] = true;
    ROWS_EACH(const draft_sample, sample, &draft->samples)
    if (chosen->fates[sample->node].node != MODEL_NONE)
        has_record[chosen->fates[sample->node].node] = true;
    for (uint32_t n = draft->tree.nodes.count; n-- > 0;) {
        const draft_node *node = tree_at(&draft->tree, n);
        if (sizes[n] || has_record[n] || has_figures(node) || node->parent == MODEL_NONE)
            sizes[n]++;
        if (node->parent != MODEL_NONE)
            sizes[node->parent] += sizes[n];
    }
    return sizes;
}

static void prepare_metrics(model *profile, uint32_t estimated) {
    uint32_t measured = 0;
    bool sampled_allocations = false, distorted = false;
    for (uint32_t i = 0; i < profile->process_count; i++) {
        measured |= profile->processes[i].measured;
        sampled_allocations |= profile->processes[i].alloc_rate > 0;
        distorted |= profile->processes[i].distorted;
    }
    for (model_metric_id id = 0; id < METRIC_COUNT; id++) {
        model_metric *metric = &profile->metrics[id];
        *metric = *model_metric_describe(id);
        metric->available = model_measures(measured, id);
        metric->estimated =
            metric->available &&
            (model_measures(estimated, id) ||
             (sampled_allocations && id >= METRIC_ALLOCS && id <= METRIC_LIVE_BYTES));
        metric->distorted = distorted && id >= METRIC_WALL && id <= METRIC_SAMPLES;
        metric->node_self = g_new0(uint64_t, profile->node_count + 1);
    }
}

static void copy_figures(model *profile, uint32_t place, const draft_node *node) {
    const uint64_t figures[] = {[METRIC_CALLS] = node->calls,
                                [METRIC_WALL] = node->time[WALL],
                                [METRIC_CPU] = node->time[CPU],
                                [METRIC_RAW_WALL] = node->raw[WALL],
                                [METRIC_RAW_CPU] = node->raw[CPU]};
    for (size_t id = 0; id < G_N_ELEMENTS(figures); id++)
        if (figures[id])
            profile->metrics[id].node_self[place] = figures[id];
}

/* Until the last of its children is placed, a node's `end` is where the next one goes. */
static uint32_t place_node(draft_profile *draft, const draft_node *node, uint32_t parent,
                           uint32_t size, uint32_t *next_root) {
    model *profile = draft->profile;
    uint32_t *next = parent == MODEL_NONE ? next_root : &profile->nodes[parent].end;
    uint32_t place = *next;
    *next += size;
    profile->nodes[place] =
        (model_node){.parent = parent,
                     .end = place + 1,
                     .function = draft_keep_function(draft, node->function),
                     .thread = node->thread,
                     .depth = parent == MODEL_NONE ? 0 : profile->nodes[parent].depth + 1,
                     .in_startup = node->in_startup,
                     .has_idled = node->has_idled,
                     .first_ns = node->first_ns};
    if (parent == MODEL_NONE)
        profile->threads[node->thread].root = place;
    copy_figures(profile, place, node);
    return place;
}

typedef struct function_use {
    /* The `end` of the function's last node that was not recursive. A node before this is
     * recursive. */
    uint32_t open_until;
    uint32_t measured;
    bool distorted;
} function_use;

static void link_nodes(draft_profile *draft) {
    model *profile = draft->profile;
    g_autofree function_use *uses = g_new0(function_use, draft->model_functions.count);
    for (uint32_t n = 0; n < profile->node_count; n++) {
        model_node *node = &profile->nodes[n];
        function_use *use = &uses[node->function];
        bool is_last = node->parent == MODEL_NONE || node->end == profile->nodes[node->parent].end;
        node->first_child = node->end > n + 1 ? n + 1 : MODEL_NONE;
        node->next_sibling = is_last ? MODEL_NONE : node->end;
        node->recursive = n < use->open_until;
        if (!node->recursive)
            use->open_until = node->end;
        use->measured |= model_process_of(profile, n)->measured;
        use->distorted |= model_process_of(profile, n)->distorted;
    }
    model_function *functions = draft->model_functions.data;
    for (uint32_t i = 0; i < draft->model_functions.count; i++) {
        functions[i].in_tree = uses[i].open_until > 0;
        functions[i].measured |= uses[i].measured;
        functions[i].distorted = uses[i].distorted;
    }
}

void build_tree(draft_profile *draft, selection *chosen, uint32_t fate_count) {
    model *profile = draft->profile;
    /* Each subtree's size is overwritten with the node's id in the model, or with MODEL_NONE. */
    g_autofree uint32_t *places = subtree_sizes(draft, chosen);
    for (uint32_t i = 0; i < profile->thread_count; i++)
        profile->node_count += places[profile->threads[i].root];
    profile->nodes = g_new(model_node, profile->node_count + 1);
    prepare_metrics(profile, draft->estimated);

    uint32_t next_root = 0;
    for (uint32_t n = 0; n < draft->tree.nodes.count; n++) {
        const draft_node *node = tree_at(&draft->tree, n);
        draft_prefetch_function(draft, n + ROWS_AHEAD);
        uint32_t parent = node->parent == MODEL_NONE ? MODEL_NONE : places[node->parent];
        places[n] = places[n] ? place_node(draft, node, parent, places[n], &next_root) : MODEL_NONE;
    }
    tree_clear(&draft->tree);
    for (uint32_t n = 0; n < fate_count; n++)
        if (chosen->fates[n].node != MODEL_NONE)
            chosen->fates[n].node = places[chosen->fates[n].node];
    link_nodes(draft);
}
