/* Rules about what threads waited for. */
#include "analyze/findings_rule.h"
#include "analyze/states.h"

static const double QUEUEING_SHARE = 0.25;
enum { SHORTEST_QUEUEING_NS = 50000000 };

/* What keeps the lock is the code that its main holder runs. Waiters may stand anywhere. */
static tally_key busiest_line(const model *profile, uint32_t holder) {
    g_auto(subtotals) lines = subtotals_new();
    for (uint32_t i = 0; i < profile->state_count; i++) {
        const model_state *state = &profile->states[i];
        if (state->state == VMS_STATE_RUNNING &&
            profile->functions[state->function].kind == VMS_KIND_SCRIPT &&
            (holder == MODEL_NONE || profile->nodes[state->node].thread == holder))
            tally_add(&lines, (tally_key){.function = state->function, .line = state->line}, 1,
                      state->wall_ns);
    }
    return tally_top(&lines).key;
}

void find_global_lock_queue(inquiry *in) {
    const model *profile = in->profile;
    state_totals totals = states_total(profile);
    uint64_t waited = totals.ns[VMS_STATE_GLOBAL_LOCK];
    if (waited < SHORTEST_QUEUEING_NS || profile->filter.states)
        return;
    double share = (double)waited / ((double)waited + (double)totals.ns[VMS_STATE_RUNNING]);
    if (share < QUEUEING_SHARE)
        return;

    uint32_t waiters = states_lock_waiters(profile);
    const char *what =
        say(in, "%u %s for %s: %s, which is %s of the time that threads were ready to run.",
            waiters, waiters == 1 ? "thread queues" : "threads queue", states_lock_name(profile),
            say_time(in, waited), say_share(in, share));
    g_autoptr(GArray) holders = states_lock_holders(profile);
    const lock_holder *top = holders->len ? &g_array_index(holders, lock_holder, 0) : NULL;
    bool holder_is_dropped = top && top->thread == MODEL_NONE;
    tally_key place =
        holder_is_dropped ? NO_PLACE : busiest_line(profile, top ? top->thread : MODEL_NONE);
    if (place.function != MODEL_NONE)
        what = say(in, "%s It is held most at %s.", what, say_place(in, place));
    findings_add(in, place, share, what,
                 "Only one thread runs script code at a time, so more threads will not help. Use "
                 "processes for this work, or make it cheaper.");
}
