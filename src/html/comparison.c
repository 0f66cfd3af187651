/* Two profiles on one page. Their trees are laid over each other, so that a node has both figures.
 */
#include <math.h>

#include "analyze/diff_unlike.h"
#include "analyze/overview.h"
#include "html/html.h"
#include "html/page.h"

enum { OLD, NEW, SIDES };
enum { MOST_CHANGES = 2000 };

typedef struct side {
    const model *profile;
    uint64_t runs;       /* The number of runs that its figures are divided by. */
    uint32_t *functions; /* For each of its functions, the id in the joined tree. */
    uint32_t *nodes;
    model_metric metrics[METRIC_COUNT];
} side;

static void overlay_functions(model *overlay, side *sides, const GArray *pairs) {
    overlay->functions = g_new(model_function, pairs->len + MODEL_FN_PROFILER + 1);
    for (uint32_t i = 0; i <= MODEL_FN_PROFILER; i++) {
        sides[OLD].functions[i] = sides[NEW].functions[i] = i;
        overlay->functions[overlay->function_count++] = sides[NEW].profile->functions[i];
    }
    for (guint i = 0; i < pairs->len; i++) {
        diff_pair pair = g_array_index(pairs, diff_pair, i);
        const uint32_t ids[SIDES] = {pair.old_function, pair.new_function};
        if (MIN(ids[OLD], ids[NEW]) <= MODEL_FN_PROFILER)
            continue;
        for (int s = 0; s < SIDES; s++)
            if (ids[s] != MODEL_NONE) {
                sides[s].functions[ids[s]] = overlay->function_count;
                overlay->functions[overlay->function_count] = sides[s].profile->functions[ids[s]];
            }
        overlay->function_count++;
    }
    for (uint32_t i = 0; i < overlay->function_count; i++)
        overlay->functions[i].measured = UINT32_MAX;
}

static guint hash_node(const void *pointer) {
    const model_node *node = pointer;
    return node->parent * 2654435761U + node->function;
}

static gboolean same_node(const void *left, const void *right) {
    const model_node *a = left, *b = right;
    return a->parent == b->parent && a->function == b->function;
}

/* All threads share one root. The nodes have a parent, a function and a depth, and nothing else. */
static void overlay_nodes(model *overlay, side *sides) {
    overlay->nodes = g_new(model_node, 1 + (size_t)sides[OLD].profile->node_count +
                                           sides[NEW].profile->node_count);
    overlay->nodes[overlay->node_count++] = (model_node){.parent = MODEL_NONE};
    g_autoptr(GHashTable) known = g_hash_table_new(hash_node, same_node);
    for (side *each = sides; each < sides + SIDES; each++)
        for (uint32_t i = 0; i < each->profile->node_count; i++) {
            const model_node *node = &each->profile->nodes[i];
            if (node->parent == MODEL_NONE)
                continue;
            model_node *next = &overlay->nodes[overlay->node_count];
            *next = (model_node){.parent = each->nodes[node->parent],
                                 .function = each->functions[node->function],
                                 .depth = node->depth};
            model_node *match = g_hash_table_lookup(known, next);
            if (!match)
                g_hash_table_add(known, &overlay->nodes[overlay->node_count++]);
            each->nodes[i] = (uint32_t)((match ? match : next) - overlay->nodes);
        }
    /* Lines move between versions, so each node has just its frame with no line. */
    overlay->frame_count = overlay->node_count;
    overlay->frames = g_new(model_frame, overlay->frame_count);
    for (uint32_t i = 0; i < overlay->frame_count; i++)
        overlay->frames[i] = (model_frame){.parent = overlay->nodes[i].parent, .node = i};
}

static uint64_t *carry_over(const uint64_t *figures, const uint32_t *ids, uint32_t count,
                            uint32_t new_count, uint64_t runs) {
    uint64_t *carried = g_new0(uint64_t, new_count);
    for (uint32_t i = 0; i < count; i++)
        carried[ids[i]] += (figures[i] + runs / 2) / runs;
    return carried;
}

static void overlay_metric(const model *overlay, side *each, model_metric_id id,
                           GPtrArray *arrays) {
    const model *profile = each->profile;
    model_metric *metric = &each->metrics[id];
    *metric = profile->metrics[id];
    metric->sum /= each->runs;
    uint64_t **by_node[] = {&metric->node_self, &metric->node_total};
    uint64_t **by_function[] = {&metric->function_self, &metric->function_total};
    for (size_t i = 0; i < G_N_ELEMENTS(by_node); i++) {
        *by_node[i] = carry_over(*by_node[i], each->nodes, profile->node_count, overlay->node_count,
                                 each->runs);
        *by_function[i] = carry_over(*by_function[i], each->functions, profile->function_count,
                                     overlay->function_count, each->runs);
        g_ptr_array_add(arrays, *by_node[i]);
        g_ptr_array_add(arrays, *by_function[i]);
    }
    metric->frame_self = metric->node_self;
}

static void add_rows(page *out, const side *sides, const diff_result *result, bool of_totals) {
    const model_metric *metric = model_metric_describe(result->metric);
    json_t *list = page_array(json_object_get(out->json, of_totals ? "totalChanges" : "changes"),
                              metric->name);
    uint32_t changed = 0;
    for (uint32_t i = 0; i < (of_totals ? result->total_count : result->row_count); i++) {
        const diff_row *row = of_totals ? &result->totals[i] : &result->rows[i];
        if (row->old_self == row->new_self || ++changed > MOST_CHANGES)
            continue;
        diff_pair pair = row->pair;
        uint32_t function = pair.new_function != MODEL_NONE
                                ? sides[NEW].functions[pair.new_function]
                                : sides[OLD].functions[pair.old_function];
        const char *old_name = pair.old_function == MODEL_NONE
                                   ? NULL
                                   : result->old_profile->functions[pair.old_function].name;
        bool is_renamed = old_name && !g_str_equal(old_name, diff_function(result, row)->name);
        json_array_append_new(list, json_pack("{so sf sf sf sf sb so*}", "fn",
                                              page_function(out, function), "old", row->old_self,
                                              "new", row->new_self, "noise", row->noise, "net",
                                              row->net_change, "significant", row->significant,
                                              "was", is_renamed ? page_text(old_name) : NULL));
    }
    g_autofree char *what = g_strconcat(
        of_totals ? "changed totals, for " : "changed functions, for ", metric->title, NULL);
    page_omit_rest(out, "functions", json_array_size(list), changed, what);
}

static void add_changes(page *out, const side *sides, const diff_result *result) {
    json_t *verdict = json_pack("{sb sf sf sI}", "significant", result->whole.significant, "noise",
                                result->whole.noise, "drift",
                                fabs(result->drift) >= DIFF_NOTABLE_DRIFT ? result->drift : 0,
                                "significantCount", (json_int_t)result->significant_count);
    json_object_set_new(json_object_get(out->json, "verdicts"),
                        model_metric_describe(result->metric)->name, verdict);
    add_rows(out, sides, result, true);
    add_rows(out, sides, result, false);
}

void html_write_diff(const model *old, const model *new, model_metric_id metric,
                     const diff_options *options, FILE *out) {
    g_autoptr(GPtrArray) arrays = g_ptr_array_new_with_free_func(g_free);
    side sides[SIDES] = {{.profile = old}, {.profile = new}};
    for (side *each = sides; each < sides + SIDES; each++) {
        each->runs = options->per_run ? MAX(each->profile->run_count, 1) : 1;
        g_ptr_array_add(arrays, each->functions = g_new0(uint32_t, each->profile->function_count));
        g_ptr_array_add(arrays, each->nodes = g_new0(uint32_t, each->profile->node_count));
    }
    g_autoptr(GArray) pairs = diff_match(old, new);
    model overlay = {0};
    overlay_functions(&overlay, sides, pairs);
    overlay_nodes(&overlay, sides);
    g_ptr_array_add(arrays, overlay.functions);
    g_ptr_array_add(arrays, overlay.nodes);
    g_ptr_array_add(arrays, overlay.frames);

    g_auto(page) comparison;
    page_begin(&comparison, &overlay);
    page_add_units(&comparison);
    page_object(comparison.json, "changes");
    page_object(comparison.json, "totalChanges");
    page_object(comparison.json, "verdicts");
    g_autofree char *filter = overview_filters(new);
    json_object_set_new(comparison.json, "filter", page_text(filter ? filter : ""));
    g_autoptr(GPtrArray) remarks = diff_unlikeness(old, new, options);
    json_t *unlikeness = page_array(comparison.json, "unlikeness");
    for (guint i = 0; i < remarks->len; i++)
        json_array_append_new(unlikeness, page_text(remarks->pdata[i]));
    for (model_metric_id id = 0; id < METRIC_COUNT; id++) {
        if (!old->metrics[id].available || !new->metrics[id].available)
            continue;
        overlay_metric(&overlay, &sides[OLD], id, arrays);
        overlay_metric(&overlay, &sides[NEW], id, arrays);
        g_autoptr(diff_result) result = diff_compare(old, new, pairs, id, options);
        add_changes(&comparison, sides, result);
    }
    page_add_metrics(&comparison, "oldMetrics", sides[OLD].metrics);
    page_add_metrics(&comparison, "metrics", sides[NEW].metrics);
    json_object_set_new(comparison.json, "oldPath", page_text(old->path));
    json_object_set_new(comparison.json, "newPath", page_text(new->path));
    json_object_set_new(comparison.json, "firstMetric",
                        page_text(model_metric_describe(metric)->name));
    page_add_tree(&comparison);
    page_add_functions(&comparison);
    page_write(&comparison, out);
}
