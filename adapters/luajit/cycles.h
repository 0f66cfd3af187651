/* LuaJIT announces no collection, so cycles are inferred from the collector's state, as the
 * allocator finds it, and their time from the samples that land in the collector. */
#ifndef VMJ_CYCLES_H
#define VMJ_CYCLES_H

#include "states.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <vmscope/memory.h>

typedef struct vmj_cycles {
    bool open;
    bool marked;   /* The open cycle has swapped the whites, which happens once in each. */
    uint8_t white; /* As last seen. */
    vms_gc record;
    _Atomic uint64_t collecting_ns;
    uint64_t sampled_at_ns; /* On the CPU clock of the state's thread. */
} vmj_cycles;

void vmj_cycles_start(vmj_state *state);

/* Ends a cycle that is still open. */
void vmj_cycles_stop(vmj_state *state);

/* For each call of the allocator. True if the collector is what frees `freed_bytes`. */
bool vmj_cycles_watch(vmj_state *state, size_t freed_bytes);

/* For each interrupt of the state's thread. Safe in signal handlers. */
void vmj_cycles_sample(vmj_state *state, bool is_collecting);

/* For when the state moves to another thread. */
void vmj_cycles_restart_clock(vmj_state *state);

#endif
