#include "cycles.h"

#include "adapter.h"

#include <stdatomic.h>

static struct {
    bool open;
    bool marked;   /* The open cycle has swapped the whites, which happens once in each. */
    uint8_t white; /* As last seen. */
    vms_gc record;
} cycle;

static _Atomic uint64_t collecting_ns;

void vmj_cycles_add_time(uint64_t ns) { collecting_ns += ns; }

void vmj_cycles_start(void) {
    cycle.open = false;
    cycle.white = vmj.global->white;
    collecting_ns = 0;
    if (vmj.features & VMS_RECORD_GC)
        vms_note(vmj.recording, VMS_RECORD_GC,
                 "LuaJIT does not announce collections. Cycles are inferred from the collector's "
                 "state, their time is sampled, and single pauses are not measured.");
}

static void begin_cycle(void) {
    cycle.record.size = sizeof cycle.record;
    vms_gc_begin(vmj.thread, &cycle.record, VMS_GC_FULL | VMS_GC_INCREMENTAL | VMS_GC_ESTIMATED);
    cycle.record.cleared_bytes = 0;
    cycle.open = true;
    cycle.marked = false;
}

static void end_cycle(void) {
    cycle.record.duration_ns = atomic_exchange(&collecting_ns, 0);
    cycle.record.heap_bytes = vmj.global->heap_bytes;
    cycle.record.retained_bytes = cycle.marked ? vmj.global->heap_bytes : VMS_UNKNOWN;
    vms_gc_end(vmj.thread, &cycle.record);
    cycle.open = false;
}

void vmj_cycles_stop(void) {
    if (cycle.open)
        end_cycle();
}

bool vmj_cycles_watch(size_t freed_bytes) {
    const vmj_global *global = vmj.global;
    bool swapped = global->white != cycle.white;
    bool sweeping = global->gc_state >= VMJ_GC_SWEEPING_STRINGS;
    if (cycle.open && cycle.marked && (swapped || !sweeping))
        end_cycle();
    if (!cycle.open && (swapped || global->gc_state != VMJ_GC_PAUSED))
        begin_cycle();
    cycle.marked |= swapped;
    cycle.white = global->white;
    bool collected = sweeping && global->activity == VMJ_COLLECTING;
    if (collected)
        cycle.record.cleared_bytes += freed_bytes;
    return collected && freed_bytes;
}
