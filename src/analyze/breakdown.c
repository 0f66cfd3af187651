#include "analyze/breakdown.h"
#include "analyze/capped.h"

#include <string.h>

typedef uint64_t mix[PART_COUNT];

const char *breakdown_part_name(breakdown_part part) {
    static const char *const names[PART_COUNT] = {"script",   "interpreter", "specialised",
                                                  "compiled", "native",      "collector",
                                                  "compiler", "runtime",     "waiting"};
    return names[part];
}

breakdown_part breakdown_part_of_tier(const model_tier *tier) {
    static const breakdown_part parts[] = {[EXECUTION_UNKNOWN] = PART_SCRIPT,
                                           [EXECUTION_INTERPRETED] = PART_INTERPRETER,
                                           [EXECUTION_SPECIALISED] = PART_SPECIALISED,
                                           [EXECUTION_COMPILED] = PART_COMPILED,
                                           [EXECUTION_NATIVE] = PART_NATIVE};
    return parts[tier->execution];
}

static breakdown_part part_of_function(const model_function *function) {
    if (function->kind != VMS_KIND_PHASE)
        return function->kind == VMS_KIND_NATIVE ? PART_NATIVE : PART_SCRIPT;
    if (strcmp(function->name, "(gc)") == 0)
        return PART_COLLECTOR;
    return strcmp(function->name, "(compile)") == 0 ? PART_COMPILER : PART_RUNTIME;
}

static breakdown_part largest(const mix weights, breakdown_part otherwise) {
    breakdown_part top = otherwise;
    for (breakdown_part part = 0; part < PART_COUNT; part++)
        if (weights[part] > weights[top])
            top = part;
    return top;
}

/* Splits `time` as the weights are split. What rounding leaves goes to the main part. */
static void add_time(mix sums, uint64_t time, const mix weights, breakdown_part main_part) {
    double whole = 0;
    for (breakdown_part part = 0; part < PART_COUNT; part++)
        whole += (double)weights[part];
    uint64_t left = time;
    for (breakdown_part part = 0; whole > 0 && part < PART_COUNT; part++) {
        uint64_t piece = capped_integer((double)time * (double)weights[part] / whole);
        piece = MIN(piece, left);
        sums[part] += piece;
        left -= piece;
    }
    sums[main_part] += left;
}

/* For each function, its time in any state but running. Waiting for a core counts as running. */
static uint64_t *time_in_waits(const model *profile) {
    uint64_t *waits = g_new0(uint64_t, profile->function_count);
    for (const model_state *row = profile->states; row < profile->states + profile->state_count;
         row++)
        if (row->state != VMS_STATE_RUNNING && row->state != MODEL_STATE_UNKNOWN)
            waits[profile->nodes[row->node].function] += row->wall_ns;
    return waits;
}

breakdown *breakdown_of(const model *profile) {
    breakdown *parts = g_new0(breakdown, 1);
    breakdown_part *main_part = parts->main_part = g_new(breakdown_part, profile->function_count);
    for (uint32_t i = 0; i < profile->function_count; i++)
        main_part[i] = part_of_function(&profile->functions[i]);
    /* Marking and sweeping are the collector's work. */
    for (const model_phase *phase = profile->phases; phase < profile->phases + profile->phase_count;
         phase++)
        if (phase->parent != MODEL_NONE && main_part[phase->function] == PART_RUNTIME)
            main_part[phase->function] = main_part[profile->phases[phase->parent].function];

    parts->kind_part = g_memdup2(main_part, profile->function_count * sizeof *main_part);

    g_autofree mix *times = g_new0(mix, profile->function_count);
    g_autofree mix *entries = g_new0(mix, profile->function_count);
    for (const model_tier *row = profile->tiers; row < profile->tiers + profile->tier_count;
         row++) {
        if (main_part[row->function] != PART_SCRIPT)
            continue;
        breakdown_part part = breakdown_part_of_tier(row);
        times[row->function][part] += row->self_ns;
        entries[row->function][part] += row->entries == MODEL_UNKNOWN ? 1 : row->entries;
    }

    g_autofree uint64_t *waits = time_in_waits(profile);
    for (uint32_t i = 0; i < profile->function_count; i++) {
        main_part[i] = largest(times[i], largest(entries[i], main_part[i]));
        if (i == MODEL_FN_PROFILER)
            continue;
        uint64_t wall = profile->metrics[METRIC_WALL].function_self[i], busy = wall;
        if (model_measures(profile->functions[i].measured, METRIC_CPU))
            busy = MIN(wall, profile->metrics[METRIC_CPU].function_self[i]);
        add_time(parts->wall_ns, busy, times[i], main_part[i]);
        parts->wall_ns[PART_WAITING] += wall - busy;
        if (busy < wall / 20 && (!profile->has_states || waits[i] > wall / 2))
            main_part[i] = PART_WAITING;
    }
    return parts;
}

void breakdown_free(breakdown *parts) {
    g_free(parts->main_part);
    g_free(parts->kind_part);
    g_free(parts);
}
