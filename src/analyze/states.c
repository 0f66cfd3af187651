#include "analyze/states.h"

#include "analyze/capped.h"
#include "analyze/subtotals.h"

static const double MOST_OF_THE_WAIT = 0.85;

state_totals states_total(const model *profile) {
    state_totals totals = {0};
    for (uint32_t i = 0; i < profile->state_count; i++) {
        totals.ns[profile->states[i].state] += profile->states[i].wall_ns;
        totals.sum += profile->states[i].wall_ns;
    }
    return totals;
}

GArray *states_lock_holders(const model *profile) {
    g_auto(subtotals) waits = subtotals_new();
    for (uint32_t i = 0; i < profile->state_count; i++) {
        const model_state *state = &profile->states[i];
        if (state->holder_name)
            subtotals_at(&waits, (subtotal_key){.kind = state->holder, .text = state->holder_name})
                ->sums[0] += (double)state->wall_ns;
    }
    subtotals_sort(&waits, 0);
    GArray *holders = g_array_new(FALSE, FALSE, sizeof(lock_holder));
    EACH_SUBTOTAL(row, &waits) {
        lock_holder holder = {row->key.text, row->key.kind, capped_integer(row->sums[0])};
        g_array_append_val(holders, holder);
    }
    return holders;
}

uint32_t states_lock_waiters(const model *profile) {
    g_auto(subtotals) threads = subtotals_new();
    double all = 0, passed = 0;
    for (uint32_t i = 0; i < profile->state_count; i++) {
        const model_state *state = &profile->states[i];
        if (state->state != VMS_STATE_GLOBAL_LOCK)
            continue;
        subtotal_key key = {.kind = profile->nodes[state->node].thread};
        subtotals_at(&threads, key)->sums[0] += (double)state->wall_ns;
        all += (double)state->wall_ns;
    }
    subtotals_sort(&threads, 0);
    uint32_t count = 0;
    EACH_SUBTOTAL(row, &threads) {
        /* The count stops at a thread that waited less than half the average of those before it. */
        if (passed >= MOST_OF_THE_WAIT * all && 2 * row->sums[0] * count < passed)
            break;
        passed += row->sums[0];
        count++;
    }
    return count;
}

const char *states_lock_name(const model *profile) {
    const char *name = NULL;
    for (uint32_t i = 0; i < profile->process_count; i++) {
        const char *own = model_runtime(&profile->processes[i])->global_lock;
        if (own && name && !g_str_equal(own, name))
            return "the global lock";
        name = own ? own : name;
    }
    g_autofree char *phrase = name ? g_strdup_printf("the global lock (%s)", name) : NULL;
    return phrase ? g_intern_string(phrase) : "the global lock";
}
