/* A blocked thread gets no signal from its CPU clock, so its stack is read from outside. */
#ifndef VMJ_BLOCKED_H
#define VMJ_BLOCKED_H

#include "namer.h"

void vmj_blocked_watch_this_thread(void);

/* If the thread is waiting in C, charges that call the wall time of a tick, and gives that time.
 * For the recorder's on_tick. */
uint64_t vmj_blocked_charge(vms_thread *thread, vmj_namer *namer, vms_duration elapsed);

#endif
