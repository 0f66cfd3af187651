/* The states that are being recorded. A lookup takes no lock, and is safe in signal handlers. */
#ifndef VMJ_STATES_H
#define VMJ_STATES_H

#include "layout.h"

#include <stdatomic.h>

#define VMJ_STATE_BITS 12

enum { VMJ_MAX_STATES = 1 << VMJ_STATE_BITS };

/* See state.h. */
typedef struct vmj_state vmj_state;

/* A table with open addressing. The fields after the first two belong to state.c. */
extern struct vmj_slot {
    _Atomic(const void *) global; /* Published after `state`. NULL in a free slot. */
    vmj_state *state;
    _Atomic uint16_t reach; /* How far from here a state that belongs here has been put. */
    bool is_taken;
} vmj_slots[VMJ_MAX_STATES] __attribute__((visibility("hidden")));

static inline size_t vmj_home_of(const void *global) {
    return (uintptr_t)global * UINT64_C(0x9e3779b97f4a7c15) >> (64 - VMJ_STATE_BITS);
}

vmj_state *vmj_states_search(const void *global);

/* `global` may be any pointer but NULL. The result is NULL unless it is that of a recorded state.
 */
static inline vmj_state *vmj_state_at(const void *global) {
    const struct vmj_slot *home = &vmj_slots[vmj_home_of(global)];
    return __builtin_expect(home->global == global, 1) ? home->state : vmj_states_search(global);
}

static inline vmj_state *vmj_state_of(lua_State *L) {
    return vmj_state_at(vmj_coroutine_of(L)->global);
}

#endif
