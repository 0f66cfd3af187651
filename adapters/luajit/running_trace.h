/* Which trace the state's own thread is running. On some processors compiled code stores its
 * number, and on others only an address in its machine code can tell. Safe in signal handlers. */
#ifndef VMJ_RUNNING_TRACE_H
#define VMJ_RUNNING_TRACE_H

#include "layout.h"

/* NULL if no trace runs or it was not found. `registers` are those of an interrupted thread, or
 * NULL inside a function that the trace has called. `address` is set to one in the trace's code,
 * where the search finds that. */
const vmj_trace *vmj_running_trace(const vmj_global *global, const vmj_coroutine *coroutine,
                                   const void *registers, uintptr_t *address);

#endif
