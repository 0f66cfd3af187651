/* Counts side exits. When they come thick and fast, those of one guard are reported together. */
#ifndef VMJ_EXITS_H
#define VMJ_EXITS_H

#include "guards.h"
#include "states.h"

#include <stddef.h>

enum { VMJ_BATCH_BITS = 11 };

typedef struct vmj_exit_batch {
    uintptr_t key; /* The trace's machine code and the exit's number, or 0. */
    vms_fn fn;
    uint32_t line;
    vms_label reason;
    uint32_t count;
    vmj_restored restored;
} vmj_exit_batch;

typedef struct vmj_exits {
    uint64_t restored_totals[VMS_DEOPT_OBJECTS + 1];
    uint64_t settle_at_ns;
    vmj_exit_batch batches[1 << VMJ_BATCH_BITS];
} vmj_exits;

/* Drops every event that is held back. */
void vmj_exits_start(vmj_state *state);

void vmj_exit_taken(vmj_state *state, ptrdiff_t trace_number, ptrdiff_t exit_number);

/* Reports every event that is held back: now, or if a tenth of a second has passed. */
void vmj_exits_settle(vmj_state *state);
void vmj_exits_settle_if_due(vmj_state *state);

/* For a flush, after which the addresses of machine code are used again. */
void vmj_exits_forget(vmj_state *state);

#endif
