/* Everything here needs the roster. */
#ifndef VMSCOPE_RECORD_SAMPLING_INTERRUPTS_H
#define VMSCOPE_RECORD_SAMPLING_INTERRUPTS_H

#include "record/thread.h"

enum { VMS__KERNEL_TICK_RATE = 250 };

/* Interrupts a thread that has no timer of its own. */
void vms__interrupts_tick(vms_thread *thread);

/* The handler no longer sees the thread once this returns. */
void vms__interrupts_stop(vms_thread *thread);

/* Stops them all if the program has taken the signal over. */
void vms__interrupts_check(vms_recording *recording);

/* In a forked child, which has none of the timers. Threads must forget theirs too. */
void vms__interrupts_forget(void);

#endif
