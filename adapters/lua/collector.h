/* Finds Lua's collections, which no hook announces.
 *
 * The allocator sees a step fall due. The step is running once the collector's cursor has moved,
 * and has ended once its threshold has. A cycle shows as a change of the colour that means dead. */
#ifndef VML_COLLECTOR_H
#define VML_COLLECTOR_H

#include "state.h"

/* Wraps collectgarbage, whose steps do not fall due. */
void vml_collector_open(lua_State *L);

bool vml_collector_is_wrapper(const void *code);

void vml_collector_start(vml_state *state);

/* Ends the cycle in progress, if it has freed anything. */
void vml_collector_finish(vml_state *state);

/* The allocator calls vml_collector_look before the heap grows, if this inline check says so. */
static inline bool vml_collector_needs_look(const vml_state *state, ptrdiff_t bytes) {
    return VMS_UNLIKELY(vm_gc_due(state->global, bytes) ||
                        vm_gc_epoch(state->global) != state->collector.epoch);
}
void vml_collector_look(vml_state *state, ptrdiff_t bytes);

/* The allocator calls vml_collector_begin_cycle before it frees a block, if this inline check says
 * so. */
static inline bool vml_collector_has_new_cycle(const vml_state *state) {
    return VMS_UNLIKELY(state->global->white != state->collector.white);
}
void vml_collector_begin_cycle(vml_state *state);

/* Counts a block that is being freed, if cycles are reported. True if it is the collector that
 * frees it. */
static inline bool vml_collector_release(vml_state *state, size_t bytes) {
    vml_collector *c = &state->collector;
    const vm_global *g = state->global;
    if (!vm_gc_sweeping(g) || (!VML_LOAD(c->due) && vm_gc_epoch(g) == c->epoch))
        return false;
    c->cleared_bytes += bytes;
    return true;
}

/* The hook calls this. It never runs during a step, so any step has ended. */
void vml_collector_between_steps(vml_state *state);

/* Whether a step is running now. For any thread, and for signal handlers. */
bool vml_collector_in_step(const vml_state *state);

void vml_collector_tick(vml_state *state);

#endif
