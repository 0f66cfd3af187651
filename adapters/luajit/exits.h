/* Counts side exits. When they come thick and fast, those of one guard are reported together. */
#ifndef VMJ_EXITS_H
#define VMJ_EXITS_H

#include <stddef.h>

/* Drops every event that is held back. */
void vmj_exits_start(void);

void vmj_exit_taken(ptrdiff_t trace_number, ptrdiff_t exit_number);

/* Reports every event that is held back: now, or if a tenth of a second has passed. */
void vmj_exits_settle(void);
void vmj_exits_settle_if_due(void);

/* For a flush, after which the addresses of machine code are used again. */
void vmj_exits_forget(void);

#endif
