/* Computes totals, sums and phases from the self values of the nodes. */
#include <string.h>

#include "read/build.h"

/* The fields of a node that adding up needs. Each metric walks an array of these, which is a fifth
 * of the size of the nodes themselves. */
typedef struct node_link {
    uint32_t parent;
    uint32_t function : 31;
    uint32_t recursive : 1;
} node_link;

static node_link *links_of(const model *profile) {
    node_link *links = g_new(node_link, profile->node_count + 1);
    for (uint32_t n = 0; n < profile->node_count; n++) {
        const model_node *node = &profile->nodes[n];
        links[n] = (node_link){node->parent, node->function, node->recursive};
    }
    return links;
}

static void add_up(const model *profile, const node_link *links, model_metric *metric) {
    metric->node_total = g_new0(uint64_t, profile->node_count + 1);
    metric->function_self = g_new0(uint64_t, profile->function_count);
    metric->function_total = g_new0(uint64_t, profile->function_count);
    uint64_t sum = 0;
    for (uint32_t n = metric->available ? profile->node_count : 0; n-- > 0;) {
        node_link link = links[n];
        uint64_t self = metric->node_self[n], total = metric->node_total[n] += self;
        if (link.parent != MODEL_NONE)
            metric->node_total[link.parent] += total;
        metric->function_self[link.function] += self;
        if (!link.recursive)
            metric->function_total[link.function] += total;
        sum += self;
    }
    metric->sum = sum - metric->function_self[MODEL_FN_PROFILER];
}

void model_add_up(const model *profile, model_metric *metric) {
    g_autofree node_link *links = links_of(profile);
    add_up(profile, links, metric);
}

/* Some functions of kind phase only stand in for frames that are not known. */
static bool is_runtime_work(const model_function *function) {
    static const char *const stand_ins[] = {"(thread)", "(unknown)",  "(truncated)", UNSAMPLED_NAME,
                                            LOST_NAME,  FOREIGN_NAME, NULL};
    return function->kind == VMS_KIND_PHASE && !g_strv_contains(stand_ins, function->name);
}

static void build_phases(model *profile, const node_link *links) {
    const model_metric *wall = &profile->metrics[METRIC_WALL];
    row_set phases = KEYED_ROWS(model_phase, function, NULL);
    g_autofree uint32_t *innermost = g_new(uint32_t, profile->node_count + 1);
    g_autofree bool *is_phase = g_new(bool, profile->function_count);
    for (uint32_t i = 0; i < profile->function_count; i++)
        is_phase[i] = is_runtime_work(&profile->functions[i]);
    for (uint32_t n = 0; n < profile->node_count; n++) {
        const node_link *node = &links[n];
        innermost[n] = node->parent == MODEL_NONE ? MODEL_NONE : innermost[node->parent];
        if (!is_phase[node->function])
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

static const char *G_GNUC_PRINTF(2, 3) new_label(model *profile, const char *format, ...) {
    va_list values;
    va_start(values, format);
    g_autofree char *label = g_strdup_vprintf(format, values);
    va_end(values);
    return g_string_chunk_insert(profile->texts, label);
}

/* "0x7f12", or "libm.so.6+0x8c7e0". */
static bool is_address(const char *name) {
    const char *digits = g_strrstr(name, "0x");
    return digits && (digits == name || digits[-1] == '+') && digits[2] &&
           !digits[2 + strspn(digits + 2, "0123456789abcdef")];
}

/* The collector's "mark" becomes "(gc: mark)". */
static void label_functions(model *profile) {
    for (const model_phase *phase = profile->phases; phase < profile->phases + profile->phase_count;
         phase++) {
        model_function *function = &profile->functions[phase->function];
        if (phase->parent == MODEL_NONE || *function->label == '(')
            continue;
        const char *outer = profile->functions[profile->phases[phase->parent].function].label;
        outer += *outer == '(';
        function->label =
            new_label(profile, "(%.*s: %s)", (int)strcspn(outer, ":)"), outer, function->name);
    }
    for (uint32_t i = 0; i < profile->function_count; i++) {
        model_function *function = &profile->functions[i];
        if (function->kind == VMS_KIND_PHASE && *function->label != '(')
            function->label = new_label(profile, "(%s)", function->name);
        else if (function->kind == VMS_KIND_NATIVE && is_address(function->name))
            function->label = new_label(profile, "(native code at %s)", function->name);
    }
}

void build_totals(model *profile) {
    g_autofree node_link *links = links_of(profile);
    for (model_metric_id id = 0; id < METRIC_COUNT; id++)
        add_up(profile, links, &profile->metrics[id]);
    build_phases(profile, links);
    label_functions(profile);

    /* A phase that was only sampled or estimated did run, so its count is unknown and not zero. */
    for (uint32_t i = 0; i < profile->function_count; i++)
        if (profile->functions[i].kind == VMS_KIND_PHASE &&
            !profile->metrics[METRIC_CALLS].function_self[i])
            profile->functions[i].measured &= ~(1U << METRIC_CALLS);

    uint32_t unseen_jit = MODEL_JIT_KINDS;
    for (uint32_t i = 0; i < profile->process_count; i++) {
        const model_process *process = &profile->processes[i];
        if (process->features & VMS_RECORD_JIT)
            unseen_jit &= process->unseen_jit;
        profile->ticks += process->ticks;
        profile->features |= process->features;
        profile->host_flags |= process->host_flags;
    }
    profile->unseen_jit = profile->features & VMS_RECORD_JIT ? unseen_jit : 0;
}
