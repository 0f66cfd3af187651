/* What follows from the nodes' self values. */
#include "read/build.h"

static void add_up(const model *profile, model_metric *metric) {
    for (uint32_t n = profile->node_count; n-- > 0;) {
        const model_node *node = &profile->nodes[n];
        uint64_t self = metric->node_self[n], total = metric->node_total[n] += self;
        if (node->parent != MODEL_NONE)
            metric->node_total[node->parent] += total;
        metric->function_self[node->function] += self;
        if (!node->recursive)
            metric->function_total[node->function] += total;
        if (node->function != MODEL_FN_PROFILER)
            metric->sum += self;
    }
}

/* Some functions of kind phase only stand in for frames that are not known. */
static bool is_runtime_work(const model_function *function) {
    static const char *const stand_ins[] = {"(thread)",     "(unknown)", "(truncated)",
                                            UNSAMPLED_NAME, LOST_NAME,   NULL};
    return function->kind == VMS_KIND_PHASE && !g_strv_contains(stand_ins, function->name);
}

static void build_phases(model *profile) {
    const model_metric *wall = &profile->metrics[METRIC_WALL];
    row_set phases = KEYED_ROWS(model_phase, function, NULL);
    g_autofree uint32_t *innermost = g_new(uint32_t, profile->node_count + 1);
    for (uint32_t n = 0; n < profile->node_count; n++) {
        const model_node *node = &profile->nodes[n];
        innermost[n] = node->parent == MODEL_NONE ? MODEL_NONE : innermost[node->parent];
        if (!is_runtime_work(&profile->functions[node->function]))
            continue;
        model_phase *phase =
            rows_add(&phases, &(model_phase){.parent = innermost[n], .function = node->function});
        phase->count += profile->metrics[METRIC_CALLS].node_self[n];
        phase->self_ns += wall->node_self[n];
        phase->total_ns += wall->node_total[n];
        innermost[n] = rows_index(&phases, phase);
    }
    ROWS_EACH(model_phase, phase, &phases)
    if (!phase->count)
        phase->count = MODEL_UNKNOWN;
    profile->phases = rows_steal(&phases, &profile->phase_count);
}

void build_totals(model *profile) {
    for (model_metric_id id = 0; id < METRIC_COUNT; id++) {
        model_metric *metric = &profile->metrics[id];
        metric->node_total = g_new0(uint64_t, profile->node_count + 1);
        metric->function_self = g_new0(uint64_t, profile->function_count);
        metric->function_total = g_new0(uint64_t, profile->function_count);
        if (metric->available)
            add_up(profile, metric);
    }
    build_phases(profile);

    /* A phase that was only sampled or estimated ran an unknown number of times, and not never. */
    for (uint32_t i = 0; i < profile->function_count; i++)
        if (profile->functions[i].kind == VMS_KIND_PHASE &&
            !profile->metrics[METRIC_CALLS].function_self[i])
            profile->functions[i].measured &= ~(1U << METRIC_CALLS);

    for (uint32_t i = 0; i < profile->process_count; i++) {
        const model_process *process = &profile->processes[i];
        profile->duration_ns = MAX(profile->duration_ns, process->start_ns + process->duration_ns);
        profile->ticks += process->ticks;
        profile->features |= process->features;
        profile->host_flags |= process->host_flags;
    }
}
