/* Finds the states that a process already has, from a thread that runs none of them. */
#ifndef VMJ_DISCOVERY_H
#define VMJ_DISCOVERY_H

#include "layout.h"

/* Calls `found` for each state that uses LuaJIT's own allocator. It may have closed by then. */
void vmj_discover_states(void (*found)(vmj_global *global));

/* The kernel's id of the thread that is inside the state now, or VMS_OS_THREAD_NONE. */
int vmj_discover_thread(vmj_global *global);

#endif
