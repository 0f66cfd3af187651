/* LuaJIT announces no collection, so cycles are inferred from the collector's state, as the
 * allocator finds it, and their time from the samples that land in the collector. */
#ifndef VMJ_CYCLES_H
#define VMJ_CYCLES_H

#include "state.h"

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
