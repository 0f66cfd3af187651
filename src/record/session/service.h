/* The recorder's two threads. The service thread ticks. The writer updates the file, takes timed
 * censuses and acts on the `signal` option, so that a slow disk holds up no sample. */
#ifndef VMSCOPE_RECORD_SESSION_SERVICE_H
#define VMSCOPE_RECORD_SESSION_SERVICE_H

#include "record/recording.h"

/* Both need the control lock, and do nothing the second time. */
void vms__service_start(vms_recording *recording);
void vms__service_stop(vms_recording *recording);

/* In a forked child, which has neither thread. */
void vms__service_forget(vms__service *service);

/* Safe in signal handlers. */
void vms__service_wake_writer(void);

/* Between these, the calling thread's CPU time is the profiler's. */
void vms__own_thread_begin(vms_recording *recording, vms__own_thread *own);
void vms__own_thread_end(vms_recording *recording, vms__own_thread *own);

#endif
