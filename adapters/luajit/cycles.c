#include "cycles.h"

#include "adapter.h"
#include "trail.h"

#include <stdatomic.h>
#include <time.h>

static struct {
    bool open;
    bool marked;   /* The open cycle has swapped the whites, which happens once in each. */
    uint8_t white; /* As last seen. */
    vms_gc record;
} cycle;

static _Atomic uint64_t collecting_ns;
static uint64_t sampled_at_ns; /* On the CPU clock of the state's thread. */

static uint64_t cpu_time_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void vmj_cycles_restart_clock(void) { sampled_at_ns = cpu_time_ns(); }

void vmj_cycles_sample(bool is_collecting) {
    if (!(vmj.features & VMS_RECORD_GC))
        return;
    uint64_t before = sampled_at_ns;
    vmj_cycles_restart_clock();
    if (is_collecting && sampled_at_ns > before)
        collecting_ns += sampled_at_ns - before;
}

void vmj_cycles_start(void) {
    cycle.open = false;
    cycle.white = vmj.global->white;
    collecting_ns = 0;
    vmj_cycles_restart_clock();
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
    if (swapped) /* What was dead before the swap is freed after it. */
        vmj_trail_forget();
    cycle.marked |= swapped;
    cycle.white = global->white;
    bool collected = sweeping && global->activity == VMJ_COLLECTING;
    if (collected)
        cycle.record.cleared_bytes += freed_bytes;
    return collected && freed_bytes;
}
