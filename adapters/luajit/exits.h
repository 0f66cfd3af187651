/* Counts side exits. When they come thick and fast, those of one guard are reported together. */
#ifndef VMJ_EXITS_H
#define VMJ_EXITS_H

#include "guards.h"
#include "state.h"

/* Drops every event that is held back. */
void vmj_exits_start(vmj_state *state);

void vmj_exit_taken(vmj_state *state, ptrdiff_t trace_number, ptrdiff_t exit_number);

/* Reports every event that is held back: now, or if a tenth of a second has passed. */
void vmj_exits_report_held(vmj_state *state);
void vmj_exits_report_held_if_due(vmj_state *state);

/* For a flush, after which the addresses of machine code are used again. */
void vmj_exits_forget(vmj_state *state);

#endif
