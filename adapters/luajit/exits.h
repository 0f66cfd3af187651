/* Counts side exits. When they come thick and fast, those of one guard are reported together. */
#ifndef VMJ_EXITS_H
#define VMJ_EXITS_H

#include <stddef.h>

void vmj_exit_taken(ptrdiff_t trace_number, ptrdiff_t exit_number);

/* Reports all that is held back. Call it after a flush too, since addresses are then reused. */
void vmj_exits_settle(void);

#endif
