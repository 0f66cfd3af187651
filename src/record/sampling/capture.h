/* Has the VM walk a thread's stack into a batch. */
#ifndef VMSCOPE_RECORD_SAMPLING_CAPTURE_H
#define VMSCOPE_RECORD_SAMPLING_CAPTURE_H

#include "record/sampling/batch.h"

/* Starts sampling the OS thread that `thread` is bound to now, in place of any other. Needs the
 * thread's lock. */
void vms__capture_follow(vms_thread *thread);

/* Walks a thread outside its handler: from another, or with VMS_OS_THREAD_SELF from itself. The
 * result lasts until the next call, and is NULL without memory.
 * Needs the roster. */
vms__batched_walk *vms__capture_from_outside(vms_thread *thread, int os_thread);

#endif
