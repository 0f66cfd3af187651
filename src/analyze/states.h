/* Wall time by state, and who waited for the global lock. */
#ifndef VMSCOPE_ANALYZE_STATES_H
#define VMSCOPE_ANALYZE_STATES_H

#include "read/model.h"

typedef struct state_totals {
    uint64_t ns[MODEL_STATES];
    uint64_t sum;
} state_totals;

state_totals states_total(const model *profile);

typedef struct lock_holder {
    const char *name;
    uint32_t thread;    /* MODEL_NONE if a filter dropped it. */
    uint64_t waited_ns; /* How long other threads waited while this one held the lock. */
} lock_holder;

/* A new array of lock_holder, with the one that was most waited for first. */
GArray *states_lock_holders(const model *profile);

/* How many threads queued for the global lock. It leaves out a few that waited far less than the
 * rest, as a main thread does while it starts them. */
uint32_t states_lock_waiters(const model *profile);

/* "the global lock", with the runtime's own name for it. */
const char *states_lock_name(const model *profile);

#endif
