#include "exits.h"

#include "adapter.h"
#include "guards.h"
#include "places.h"

enum { BATCH_BITS = 11, LONGEST_WAIT_NS = 100000000 };

typedef struct batch {
    uintptr_t key; /* The trace's machine code and the exit's number, or 0. */
    vms_fn fn;
    uint32_t line;
    vms_label reason;
    uint32_t count;
    vmj_restored restored;
} batch;

static batch batches[1 << BATCH_BITS];
static uint64_t restored_totals[VMS_DEOPT_OBJECTS + 1];
static uint64_t settle_at_ns;

static void report(batch *exits, vmj_ration ration) {
    if (!exits->count)
        return;
    vms_jit_event event = {.kind = VMS_JIT_DEOPT_ONE,
                           .tier = VMS_TIER_INTERP,
                           .fn = exits->fn,
                           .line = exits->line,
                           .reason = exits->reason,
                           .count = exits->count};
    vmj_places_report(&event, ration);
    for (int counter = 0; counter <= VMS_DEOPT_OBJECTS; counter++)
        restored_totals[counter] += event.count * exits->restored.counts[counter];
    exits->count = 0;
}

static void add_to_counters(void) {
    if (!restored_totals[VMS_DEOPT_COUNT])
        return;
    for (vms_deopt_counter counter = 0; counter <= VMS_DEOPT_OBJECTS; counter++)
        vms_deopt_add(counter, restored_totals[counter]);
    memset(restored_totals, 0, sizeof restored_totals);
}

void vmj_exits_start(void) {
    memset(batches, 0, sizeof batches);
    memset(restored_totals, 0, sizeof restored_totals);
    settle_at_ns = 0;
    vmj_places_start();
}

void vmj_exits_settle(void) {
    for (batch *exits = batches; exits < batches + (1 << BATCH_BITS); exits++)
        report(exits, VMJ_HELD_BACK);
    add_to_counters();
    vmj_places_settle();
    settle_at_ns = vmj.elapsed_ns + LONGEST_WAIT_NS;
}

void vmj_exits_settle_if_due(void) {
    if (vmj.elapsed_ns >= settle_at_ns)
        vmj_exits_settle();
}

void vmj_exits_forget(void) {
    for (batch *exits = batches; exits < batches + (1 << BATCH_BITS); exits++) {
        report(exits, VMJ_HELD_BACK);
        exits->key = 0;
    }
}

void vmj_exit_taken(ptrdiff_t trace_number, ptrdiff_t exit_number) {
    const vmj_trace *trace = vmj_trace_numbered(vmj.global, trace_number);
    if (!trace || exit_number >= trace->snapshot_count || vms_is_paused(vmj.recording))
        return;
    vmj_exits_settle_if_due();
    uintptr_t key = trace->code << 16 | (uintptr_t)exit_number;
    batch *exits = &batches[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BATCH_BITS)];
    if (exits->key != key) {
        report(exits, VMJ_HELD_BACK);
        vmj_exit exit = vmj_exit_of(VMJ_AT_REST, trace, (unsigned)exit_number);
        vms_jit_event event;
        vmj_guard_explain(trace, &exit, &event);
        *exits = (batch){key, event.fn, event.line, event.reason,
                         .restored = vmj_guard_restored(trace, &exit)};
    }
    exits->count++;
    vmj_ration ration = vmj_places_allow();
    if (ration != VMJ_HELD_BACK) {
        /* Those that were held back may have had other paths. */
        report(exits, exits->count > 1 ? VMJ_AT_ONCE : ration);
        add_to_counters();
    }
}
