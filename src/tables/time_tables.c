/* The tables of calls and time. */
#include "tables/writer.h"

#define FIGURE_COLUMNS                                                                             \
    "calls INTEGER, self_ns INTEGER, total_ns INTEGER, self_cpu_ns INTEGER, "                      \
    "total_cpu_ns INTEGER, raw_self_ns INTEGER, samples INTEGER"

static void put_figures(row_writer *out, uint32_t measured, bool of_node, uint32_t id) {
    static const struct {
        model_metric_id metric;
        bool is_total;
    } columns[] = {{METRIC_CALLS, false},  {METRIC_WALL, false}, {METRIC_WALL, true},
                   {METRIC_CPU, false},    {METRIC_CPU, true},   {METRIC_RAW_WALL, false},
                   {METRIC_SAMPLES, false}};
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        const model_metric *metric = &out->profile->metrics[columns[i].metric];
        const uint64_t *self = of_node ? metric->node_self : metric->function_self;
        const uint64_t *total = of_node ? metric->node_total : metric->function_total;
        put_measured(out, measured, columns[i].metric, (columns[i].is_total ? total : self)[id]);
    }
}

#define AWAIT_COLUMNS "await_ns INTEGER, self_await_ns INTEGER"

static void put_await(row_writer *out, uint32_t measured, uint64_t self_ns, uint64_t total_ns) {
    put_measured(out, measured, METRIC_AWAIT, total_ns);
    put_measured(out, measured, METRIC_AWAIT, self_ns);
}

static void fill_functions(row_writer *out, const model *profile) {
    const model_metric *await = &profile->metrics[METRIC_AWAIT];
    for (uint32_t i = 0; i < profile->function_count; i++) {
        const model_function *function = &profile->functions[i];
        if (!function->in_tree)
            continue;
        put_id(out, i);
        put_function(out, i);
        put_text(out, model_kind_name(function->kind));
        put_figures(out, function->measured, false, i);
        put_number(out, function->library);
        put_number(out, function->estimated || profile->metrics[METRIC_CALLS].estimated ||
                            profile->metrics[METRIC_WALL].estimated);
        put_text(out, function->path);
        put_number(out, function->distorted);
        put_await(out, function->measured, await->function_self[i], await->function_total[i]);
    }
}

/* A compact copy of each function's `measured`. Rows name functions in no order, and a large
 * profile's array of functions is not in the cache. */
static uint32_t *measured_by_function(const model *profile) {
    uint32_t *measured = g_new(uint32_t, profile->function_count);
    for (uint32_t i = 0; i < profile->function_count; i++)
        measured[i] = profile->functions[i].measured;
    return measured;
}

static void fill_nodes(row_writer *out, const model *profile) {
    const model_metric *await = &profile->metrics[METRIC_AWAIT];
    g_autofree uint32_t *of_function = measured_by_function(profile);
    for (uint32_t n = 0; n < profile->node_count; n++) {
        const model_node *node = &profile->nodes[n];
        uint32_t measured = model_process_of(profile, n)->measured;
        put_id(out, n);
        put_id(out, node->parent);
        put_thread(out, node->thread);
        put_id(out, node->function);
        put_number(out, node->depth);
        put_figures(out, measured & of_function[node->function], true, n);
        put_number(out, node->first_ns);
        put_number(out, model_process_of(profile, n)->distorted);
        put_await(out, measured, await->node_self[n], await->node_total[n]);
    }
}

static void fill_edges(row_writer *out, const model *profile) {
    g_autoptr(GArray) edges = model_edges(profile, METRIC_WALL);
    g_autofree uint32_t *of_function = measured_by_function(profile);
    for (guint i = 0; i < edges->len; i++) {
        const model_edge *edge = &g_array_index(edges, model_edge, i);
        uint32_t measured = of_function[edge->callee];
        put_id(out, edge->caller);
        put_id(out, edge->callee);
        put_measured(out, measured, METRIC_CALLS, edge->calls);
        put_measured(out, measured, METRIC_WALL, edge->total);
    }
}

static void fill_lines(row_writer *out, const model *profile) {
    for (uint32_t i = 0; i < profile->line_count; i++) {
        const model_line *line = &profile->lines[i];
        put_function(out, line->function);
        put_line(out, line->line);
        put_number(out, line->wall.self_ns);
        put_number(out, profile->metrics[METRIC_SAMPLES].available ? line->samples : MODEL_UNKNOWN);
        put_id(out, line->function);
        put_number(out, line->wall.total_ns);
        put_number(out, line->cpu.self_ns);
        put_number(out, line->cpu.total_ns);
        put_number(out, line->wall.native_ns);
        put_number(out, line->cpu.native_ns);
        put_number(out, profile->functions[line->function].distorted);
        put_await(out, profile->functions[line->function].measured, line->await.self_ns,
                  line->await.total_ns);
    }
}

static void put_state(row_writer *out, const model *profile, const model_state *state) {
    put_id(out, state->node);
    put_function(out, state->function);
    put_text(out, model_state_name(state->state));
    put_number(out, state->wall_ns);
    put_number(out, state->cpu_ns);
    put_line(out, state->line);
    put_thread(out, profile->nodes[state->node].thread);
    put_thread(out, state->holder);
    put_text(out, state->holder_name);
    put_id(out, state->function);
    put_number(out, model_process_of(profile, state->node)->distorted);
}

static void fill_states(row_writer *out, const model *profile) {
    for (uint32_t i = 0; i < profile->state_count; i++)
        put_state(out, profile, &profile->states[i]);
    for (uint32_t i = 0; i < profile->await_count; i++) {
        const model_await *await = &profile->awaits[i];
        const model_frame *script = model_script_frame(profile, await->frame);
        put_state(out, profile,
                  &(model_state){.holder = MODEL_NONE,
                                 .node = profile->frames[await->frame].node,
                                 .function = profile->nodes[script->node].function,
                                 .line = script->line,
                                 .state = VMS_STATE_AWAIT,
                                 .wall_ns = await->time_ns});
    }
}

static void fill_tiers(row_writer *out, const model *profile) {
    for (uint32_t i = 0; i < profile->tier_count; i++) {
        const model_tier *tier = &profile->tiers[i];
        put_function(out, tier->function);
        put_text(out, tier->tier);
        put_number(out, tier->entries);
        put_number(out, tier->self_ns);
        put_id(out, tier->function);
        put_text(out, model_execution_name(tier->execution));
        put_number(out, tier->is_inlined);
    }
}

static void fill_phases(row_writer *out, const model *profile) {
    for (uint32_t i = 0; i < profile->phase_count; i++) {
        const model_phase *phase = &profile->phases[i];
        const model_phase *parent =
            phase->parent == MODEL_NONE ? NULL : &profile->phases[phase->parent];
        put_text(out, profile->functions[phase->function].name);
        put_text(out, parent ? profile->functions[parent->function].name : NULL);
        put_number(out, phase->count);
        put_number(out, phase->self_ns);
        put_number(out, phase->total_ns);
        put_number(out, profile->functions[phase->function].estimated);
        put_id(out, i);
        put_id(out, phase->parent);
        put_id(out, phase->function);
    }
}

static void fill_locks(row_writer *out, const model *profile) {
    for (uint32_t i = 0; i < profile->lock_count; i++) {
        const model_lock *lock = &profile->locks[i];
        put_id(out, lock->node);
        put_function(out, lock->function);
        put_text(out, lock->lock);
        put_number(out, lock->waits);
        put_number(out, lock->wait_ns);
        put_id(out, lock->function);
        put_line(out, lock->line);
        put_id(out, lock->own_function);
        put_line(out, lock->own_line);
        put_number(out, lock->idle);
    }
}

const table_definition time_tables[] = {
    {"functions",
     "id INTEGER PRIMARY KEY, " FUNCTION_COLUMNS ", kind TEXT, " FIGURE_COLUMNS
     ", library INTEGER, estimated INTEGER, path TEXT, distorted INTEGER, " AWAIT_COLUMNS,
     fill_functions},
    {"nodes",
     "id INTEGER PRIMARY KEY, parent INTEGER, thread INTEGER, function_id INTEGER, "
     "depth INTEGER, " FIGURE_COLUMNS ", first_ns INTEGER, distorted INTEGER, " AWAIT_COLUMNS,
     fill_nodes},
    {"edges", "caller_id INTEGER, callee_id INTEGER, calls INTEGER, total_ns INTEGER", fill_edges},
    {"lines",
     FUNCTION_COLUMNS
     ", site_line INTEGER, self_ns INTEGER, samples INTEGER, function_id INTEGER, "
     "total_ns INTEGER, self_cpu_ns INTEGER, total_cpu_ns INTEGER, native_ns INTEGER, "
     "native_cpu_ns INTEGER, distorted INTEGER, " AWAIT_COLUMNS,
     fill_lines},
    {"states",
     "node INTEGER, " FUNCTION_COLUMNS ", state TEXT, time_ns INTEGER, cpu_ns INTEGER, "
     "site_line INTEGER, thread INTEGER, holder INTEGER, holder_name TEXT, function_id INTEGER, "
     "distorted INTEGER",
     fill_states},
    {"tiers",
     FUNCTION_COLUMNS ", tier TEXT, entries INTEGER, self_ns INTEGER, function_id INTEGER, "
                      "execution TEXT, inlined INTEGER",
     fill_tiers},
    {"phases",
     "name TEXT, parent TEXT, count INTEGER, self_ns INTEGER, total_ns INTEGER, "
     "estimated INTEGER, id INTEGER PRIMARY KEY, parent_id INTEGER, function_id INTEGER",
     fill_phases},
    {"locks",
     "node INTEGER, " FUNCTION_COLUMNS
     ", lock TEXT, waits INTEGER, wait_ns INTEGER, function_id INTEGER, site_line INTEGER, "
     "own_function_id INTEGER, own_line INTEGER, idle INTEGER",
     fill_locks},
    {0}};
