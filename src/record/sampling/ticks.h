/* Charging elapsed time to threads. */
#ifndef VMSCOPE_RECORD_SAMPLING_TICKS_H
#define VMSCOPE_RECORD_SAMPLING_TICKS_H

#include "record/thread.h"

/* Reading a CPU clock is a system call. So with the exact clock, a stretch between two probes that
 * is shorter than this is taken to have been spent on the CPU, and only a longer one is settled. */
enum { VMS__SHORT_STRETCH_NS = 20000 };

/* These two need the thread's lock. Settling charges the thread's time up to `now`, which is by
 * vms__moment. The time goes to an open phase, or else waits for samples. With the exact clock it
 * goes to the running call. */
void vms__settle(vms_thread *thread, uint64_t now);
void vms__restart_clocks(vms_thread *thread, uint64_t now);

/* Settles the thread from one of its own probes. Takes the lock, and moves `thread->moment` past
 * the time that this took. */
void vms__settle_own(vms_thread *thread);

/* The time between ticks, with few threads. */
uint64_t vms__shortest_tick_ns(const vms_recording *recording);

/* One tick for every thread. Takes the roster, and returns the mean time until the next. */
uint64_t vms__tick(vms_recording *recording);

/* Settles every thread, or with `restart` drops the time since and lets its timers run. Needs
 * the roster. */
void vms__settle_all(vms_recording *recording, bool restart);

#endif
