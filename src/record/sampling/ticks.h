/* Charging elapsed time to threads. */
#ifndef VMSCOPE_RECORD_SAMPLING_TICKS_H
#define VMSCOPE_RECORD_SAMPLING_TICKS_H

#include "record/thread.h"

/* Reading a CPU clock is a system call. So with the exact clock, a stretch between two probes that
 * is shorter than this is taken to have been spent on the CPU, and only a longer one is settled. */
enum { VMS__SHORT_STRETCH_NS = 20000 };

/* These three need the thread's lock. Settling charges the time up to `now`, by vms__moment: to the
 * running call, to an open phase, or else to the next sample. */
void vms__charge(const vms__node *node, vms_duration time);
void vms__settle(vms_thread *thread, uint64_t now);
void vms__restart_clocks(vms_thread *thread, uint64_t now);

/* For the owner, in a probe. Takes the lock, and moves `thread->moment` past the time that this
 * took.
 */
void vms__settle_own(vms_thread *thread);

/* One tick for every thread. Takes the roster, and returns how many threads it timed. */
size_t vms__tick(vms_recording *recording);

/* Settles every thread, or with `restart` drops the time since. Needs the roster. */
void vms__settle_all(vms_recording *recording, bool restart);

#endif
