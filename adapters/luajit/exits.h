/* Side exits: which guard failed, and what leaving the trace took. */
#ifndef VMJ_EXITS_H
#define VMJ_EXITS_H

#include <stddef.h>

void vmj_exits_start(void);
void vmj_exit_taken(ptrdiff_t trace_number, ptrdiff_t exit_number);

#endif
