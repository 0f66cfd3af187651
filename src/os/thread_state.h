/* Clocks cannot tell a thread that waits for something from one that only waits for a core. */
#ifndef VMSCOPE_OS_THREAD_STATE_H
#define VMSCOPE_OS_THREAD_STATE_H

typedef enum vms__os_state { VMS__OS_UNKNOWN, VMS__OS_RUNNABLE, VMS__OS_ASLEEP } vms__os_state;

/* For a caller with private descriptors. */
vms__os_state vms__os_state_of(int os_thread);

#endif
