#include "cycles.h"

#include "trail.h"

#include <stdatomic.h>
#include <time.h>

static uint64_t cpu_time_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void vmj_cycles_restart_clock(vmj_state *state) { state->cycles.sampled_at_ns = cpu_time_ns(); }

void vmj_cycles_sample(vmj_state *state, bool is_collecting) {
    if (!(state->features & VMS_RECORD_GC))
        return;
    uint64_t before = state->cycles.sampled_at_ns;
    vmj_cycles_restart_clock(state);
    if (is_collecting && state->cycles.sampled_at_ns > before)
        state->cycles.collecting_ns += state->cycles.sampled_at_ns - before;
}

void vmj_cycles_start(vmj_state *state) {
    state->cycles.open = false;
    state->cycles.white = state->global->white;
    state->cycles.collecting_ns = 0;
    vmj_cycles_restart_clock(state);
    if (state->features & VMS_RECORD_GC)
        vms_note(state->recording, VMS_RECORD_GC,
                 "LuaJIT does not announce collections. Cycles are inferred from the collector's "
                 "state, their time is sampled, and single pauses are not measured.");
}

static void begin_cycle(vmj_state *state) {
    state->cycles.record.size = sizeof state->cycles.record;
    vms_gc_begin(state->thread, &state->cycles.record,
                 VMS_GC_FULL | VMS_GC_INCREMENTAL | VMS_GC_ESTIMATED);
    state->cycles.record.cleared_bytes = 0;
    state->cycles.open = true;
    state->cycles.marked = false;
}

static void end_cycle(vmj_state *state) {
    state->cycles.record.duration_ns = atomic_exchange(&state->cycles.collecting_ns, 0);
    state->cycles.record.heap_bytes = state->global->heap_bytes;
    state->cycles.record.retained_bytes =
        state->cycles.marked ? state->global->heap_bytes : VMS_UNKNOWN;
    vms_gc_end(state->thread, &state->cycles.record);
    state->cycles.open = false;
}

void vmj_cycles_stop(vmj_state *state) {
    if (state->cycles.open)
        end_cycle(state);
}

bool vmj_cycles_watch(vmj_state *state, size_t freed_bytes) {
    const vmj_global *global = state->global;
    bool swapped = global->white != state->cycles.white;
    bool sweeping = global->gc_state >= VMJ_GC_SWEEPING_STRINGS;
    if (state->cycles.open && state->cycles.marked && (swapped || !sweeping))
        end_cycle(state);
    if (!state->cycles.open && (swapped || global->gc_state != VMJ_GC_PAUSED))
        begin_cycle(state);
    if (swapped) /* What was dead before the swap is freed after it. */
        vmj_trail_forget(state);
    state->cycles.marked |= swapped;
    state->cycles.white = global->white;
    bool collected = sweeping && global->activity == VMJ_COLLECTING;
    if (collected)
        state->cycles.record.cleared_bytes += freed_bytes;
    return collected && freed_bytes;
}
