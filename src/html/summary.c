/* The page's first screen, from the same figures as the terminal's summary. */
#include "analyze/overview.h"
#include "analyze/own_code.h"
#include "analyze/startup.h"
#include "html/page.h"

enum { MOST_ROWS = 200 };
static const double LEAST_SHARE = 0.0005;

static void add_own_code(page *out, const model_metric *metric) {
    json_t *rows = page_table(out, "ownCode", "fn total line line_total callee_fn");
    json_t *relays = page_array(json_object_get(out->json, "summary"), "relays");
    g_autoptr(GArray) costs = own_code_costs(out->profile, metric, LEAST_SHARE);
    for (guint i = 0; i < costs->len && json_array_size(rows) < MOST_ROWS; i++) {
        const own_cost *cost = &g_array_index(costs, own_cost, i);
        if (cost->is_relay)
            json_array_append_new(relays, page_function(out, cost->function));
        else
            json_array_append_new(rows, json_pack("[ooooo]", page_function(out, cost->function),
                                                  page_figure(cost->total), page_figure(cost->line),
                                                  page_figure(cost->line_total),
                                                  page_function(out, cost->callee)));
    }
}

/* The nodes of the page's tree that count for the function they are written in. */
static void add_inner_functions(page *out) {
    const model *profile = out->profile;
    json_t *rows = page_table(out, "innerFunctions", "node fn");
    g_autofree uint32_t *owners = g_new(uint32_t, profile->frame_count);
    for (uint32_t f = 0; f < profile->frame_count; f++) {
        uint32_t parent = profile->frames[f].parent;
        uint32_t function = profile->nodes[profile->frames[f].node].function;
        owners[f] = parent == MODEL_NONE ? MODEL_NONE : owners[parent];
        if (!model_is_own(&profile->functions[function]))
            continue;
        owners[f] = own_code_owner(profile, function, owners[f]);
        if (owners[f] != function && out->owners[f] % 2 == 0)
            json_array_append_new(rows, json_pack("[oo]", page_figure(out->owners[f] / 2),
                                                  page_function(out, owners[f])));
    }
}

static void add_hottest(page *out, const model_metric *ranking, const model_metric *calls) {
    const model *profile = out->profile;
    g_autofree float *weights = g_new(float, profile->function_count);
    /* A short run may have no time at all. Calls then rank it, as they do in the terminal. */
    for (uint32_t i = 0; i < profile->function_count; i++)
        weights[i] =
            (float)ranking->function_self[i] + (float)model_share(calls, calls->function_self[i]);
    weights[MODEL_FN_PROFILER] = 0;
    g_autofree bool *kept = page_choose(weights, profile->function_count, MOST_ROWS);
    json_t *rows = page_table(out, "hottest", "fn self calls");
    for (uint32_t i = 0; i < profile->function_count; i++) {
        bool is_counted = model_measures(profile->functions[i].measured, METRIC_CALLS);
        if (kept[i])
            json_array_append_new(
                rows,
                json_pack("[ooo]", page_function(out, i), page_figure(ranking->function_self[i]),
                          page_figure(is_counted ? calls->function_self[i] : MODEL_UNKNOWN)));
    }
}

static void add_rankings(page *out, json_t *summary) {
    const model *profile = out->profile;
    const model_metric *wall = &profile->metrics[METRIC_WALL];
    const model_metric *calls = &profile->metrics[METRIC_CALLS];
    g_autoptr(model_metric) steady = startup_steady_state(profile, METRIC_WALL);
    bool is_steady = steady && startup_ranks_steady_state(profile, wall, steady);
    json_object_set_new(summary, "startupNs", page_figure(steady ? wall->sum - steady->sum : 0));
    json_object_set_new(summary, "ranksSteady", json_boolean(is_steady));
    g_autoptr(model_metric) steady_calls =
        is_steady && calls->available ? startup_leave_out(profile, METRIC_CALLS) : NULL;
    wall = is_steady ? steady : wall;
    calls = steady_calls ? steady_calls : calls;
    json_object_set_new(summary, "rankedNs", page_figure(wall->sum));
    json_object_set_new(summary, "rankedCalls", page_figure(calls->sum));
    add_own_code(out, wall);
    add_hottest(out, wall->distorted && calls->available ? calls : wall, calls);
}

void page_add_summary(page *out) {
    const model *profile = out->profile;
    resident_peak peak = overview_resident_peak(profile);
    idle_summary idle = overview_idleness(profile);
    json_t *summary = json_pack(
        "{so so so so so so so so}", "elapsedNs", page_figure(overview_elapsed_ns(profile)),
        "cpuNs", page_figure(overview_cpu_ns(profile)), "residentTogether",
        page_figure(peak.together_bytes), "idleNs", page_figure(idle.idle_ns), "idleThreads",
        page_figure(idle.idle_threads), "idleProcesses", page_figure(idle.idle_processes),
        "serviceThreads", page_figure(idle.service_threads), "serviceCpuNs",
        page_figure(idle.service_cpu_ns));
    json_object_set_new(out->json, "summary", summary);
    add_rankings(out, summary);
    add_inner_functions(out);
}
