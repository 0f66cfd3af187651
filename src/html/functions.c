/* Functions and the call graph. Their figures come from the whole tree, however it was cut. */
#include "html/page.h"

enum { MOST_FUNCTIONS = 10000, MOST_EDGES = 20000 };

static void add_metric_figures(const page *out, const page_metric *metric) {
    json_t *selves = page_array(metric->json, "functionSelf");
    json_t *totals = page_array(metric->json, "functionTotal");
    for (uint32_t i = 0; i < out->profile->function_count; i++) {
        if (!out->named[i])
            continue;
        bool known = model_measures(out->profile->functions[i].measured, metric->id);
        json_array_append_new(selves,
                              known ? page_figure(metric->figures->function_self[i]) : json_null());
        /* The model's total of (thread) has (profiler) in it, and shares do not. */
        uint64_t total =
            i == MODEL_FN_THREAD ? metric->figures->sum : metric->figures->function_total[i];
        json_array_append_new(totals, known ? page_figure(total) : json_null());
    }
}

static void name_the_heaviest(page *out) {
    uint32_t count = out->profile->function_count;
    g_autofree float *weights = g_new0(float, count);
    for (size_t m = 0; m < out->metric_count; m++) {
        const model_metric *metric = out->metrics[m].figures;
        for (uint32_t i = 0; i < count; i++)
            weights[i] = MAX(weights[i], (float)model_share(metric, metric->function_self[i]));
    }
    g_autofree bool *chosen = page_choose(weights, count, MOST_FUNCTIONS);
    for (uint32_t i = 0; i < count; i++)
        out->named[i] |=
            chosen[i] || (count <= MOST_FUNCTIONS && out->profile->functions[i].in_tree);
}

void page_add_functions(page *out) {
    const model *profile = out->profile;
    name_the_heaviest(out);

    json_t *rows = page_array(out->json, "functions");
    uint32_t listed = 0, in_tree = 0;
    for (uint32_t i = 0; i < profile->function_count; i++) {
        const model_function *function = &profile->functions[i];
        in_tree += function->in_tree && i > MODEL_FN_PROFILER;
        if (!out->named[i])
            continue;
        listed += function->in_tree && i > MODEL_FN_PROFILER;
        json_array_append_new(rows, json_pack("[o o o o s b b]", page_function(out, i),
                                              page_text(function->label), page_text(function->file),
                                              page_figure(function->line),
                                              model_kind_name(function->kind), function->estimated,
                                              function->library));
    }
    for (size_t m = 0; m < out->metric_count; m++)
        add_metric_figures(out, &out->metrics[m]);
    page_omit_rest(out, "functions", listed, in_tree,
                   "functions: those with the largest share of any metric");
}

void page_add_edges(page *out) {
    /* Every metric's array has the same edges, in the same order. */
    g_autoptr(GPtrArray) graphs = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (size_t m = 0; m < out->metric_count; m++)
        g_ptr_array_add(graphs, model_edges(out->profile, out->metrics[m].id));
    const GArray *first = graphs->len ? graphs->pdata[0] : NULL;
    uint32_t count = first ? first->len : 0, with_figures = 0;

    g_autofree float *weights = g_new0(float, count);
    for (uint32_t i = 0; i < count; i++) {
        for (size_t m = 0; m < graphs->len; m++) {
            const model_edge *edge = &g_array_index((GArray *)graphs->pdata[m], model_edge, i);
            if (edge->callee != MODEL_FN_PROFILER)
                weights[i] =
                    MAX(weights[i], (float)model_share(out->metrics[m].figures, edge->total));
        }
        with_figures += weights[i] > 0;
    }
    g_autofree bool *kept = page_choose(weights, count, MOST_EDGES);

    json_t *edges = page_array(out->json, "edges");
    for (uint32_t i = 0; i < count; i++) {
        const model_edge *edge = &g_array_index(first, model_edge, i);
        bool counted = model_measures(out->profile->functions[edge->callee].measured, METRIC_CALLS);
        if (kept[i])
            json_array_append_new(edges,
                                  json_pack("[o o o]", page_function(out, edge->caller),
                                            page_function(out, edge->callee),
                                            page_figure(counted ? edge->calls : MODEL_UNKNOWN)));
    }
    for (size_t m = 0; m < graphs->len; m++) {
        json_t *totals = page_array(out->metrics[m].json, "edgeTotal");
        for (uint32_t i = 0; i < count; i++)
            if (kept[i])
                json_array_append_new(
                    totals,
                    page_figure(g_array_index((GArray *)graphs->pdata[m], model_edge, i).total));
    }
    page_omit_rest(out, "edges", json_array_size(edges), with_figures,
                   "pairs of caller and callee: the largest");
}
