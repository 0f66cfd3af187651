#include "exits.h"

#include "guards.h"
#include "places.h"

enum { LONGEST_WAIT_NS = 100000000 };

static void report(vmj_state *state, vmj_exit_batch *exits, vmj_ration ration) {
    if (!exits->count)
        return;
    vms_jit_event event = {.kind = VMS_JIT_DEOPT_ONE,
                           .tier = VMS_TIER_INTERP,
                           .fn = exits->fn,
                           .line = exits->line,
                           .reason = exits->reason,
                           .count = exits->count};
    vmj_places_report(state, &event, ration);
    for (int counter = 0; counter <= VMS_DEOPT_OBJECTS; counter++)
        state->exits.restored_totals[counter] += event.count * exits->restored.counts[counter];
    exits->count = 0;
}

static void add_to_counters(vmj_state *state) {
    if (!state->exits.restored_totals[VMS_DEOPT_COUNT])
        return;
    for (vms_deopt_counter counter = 0; counter <= VMS_DEOPT_OBJECTS; counter++)
        vms_deopt_add(counter, state->exits.restored_totals[counter]);
    memset(state->exits.restored_totals, 0, sizeof state->exits.restored_totals);
}

void vmj_exits_start(vmj_state *state) {
    memset(state->exits.batches, 0, sizeof state->exits.batches);
    memset(state->exits.restored_totals, 0, sizeof state->exits.restored_totals);
    state->exits.report_at_ns = 0;
    vmj_places_start(state);
}

void vmj_exits_report_held(vmj_state *state) {
    for (vmj_exit_batch *exits = state->exits.batches;
         exits < state->exits.batches + (1 << VMJ_BATCH_BITS); exits++)
        report(state, exits, VMJ_HELD_BACK);
    add_to_counters(state);
    vmj_places_report_held(state);
    state->exits.report_at_ns = state->elapsed_ns + LONGEST_WAIT_NS;
}

void vmj_exits_report_held_if_due(vmj_state *state) {
    if (state->elapsed_ns >= state->exits.report_at_ns)
        vmj_exits_report_held(state);
}

void vmj_exits_forget(vmj_state *state) {
    for (vmj_exit_batch *exits = state->exits.batches;
         exits < state->exits.batches + (1 << VMJ_BATCH_BITS); exits++) {
        report(state, exits, VMJ_HELD_BACK);
        exits->key = 0;
    }
}

void vmj_exit_taken(vmj_state *state, ptrdiff_t trace_number, ptrdiff_t exit_number) {
    const vmj_trace *trace = vmj_trace_numbered(state->global, trace_number);
    if (!trace || exit_number >= trace->snapshot_count || vms_is_paused(state->recording))
        return;
    vmj_exits_report_held_if_due(state);
    uintptr_t key = trace->code << 16 | (uintptr_t)exit_number;
    vmj_exit_batch *exits =
        &state->exits.batches[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - VMJ_BATCH_BITS)];
    if (exits->key != key) {
        report(state, exits, VMJ_HELD_BACK);
        vmj_exit exit = vmj_exit_of(VMJ_AT_REST, trace, (unsigned)exit_number);
        vms_jit_event event;
        vmj_guard_explain(state, trace, &exit, &event);
        *exits = (vmj_exit_batch){key, event.fn, event.line, event.reason,
                                  .restored = vmj_guard_restored(trace, &exit)};
    }
    exits->count++;
    vmj_ration ration = vmj_places_allow(state);
    if (ration != VMJ_HELD_BACK) {
        /* Those that were held back may have had other paths. */
        report(state, exits, exits->count > 1 ? VMJ_AT_ONCE : ration);
        add_to_counters(state);
    }
}
