/* What the kernel knows of a thread. Clocks cannot tell one that waits for something from one that
 * only waits for a core. */
#ifndef VMSCOPE_OS_THREAD_STATE_H
#define VMSCOPE_OS_THREAD_STATE_H

#include <stddef.h>

#include "processor/machine.h"

typedef enum vms__os_state { VMS__OS_UNKNOWN, VMS__OS_RUNNABLE, VMS__OS_ASLEEP } vms__os_state;

/* These are for a caller with private descriptors. */

vms__os_state vms__os_state_of(int os_thread);

/* Where a thread sleeps. The kernel does not tell its `fp` or `link`. All zero if it runs. */
vms__machine_state vms__os_sleeping_at(int os_thread);

/* Empty if the thread is gone. */
void vms__os_thread_name(int os_thread, char *name, size_t capacity);

void vms__each_os_thread(void (*visit)(void *context, int os_thread), void *context);

#endif
