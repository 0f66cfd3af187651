#ifndef VMSCOPE_RECORD_SAMPLING_SAMPLES_H
#define VMSCOPE_RECORD_SAMPLING_SAMPLES_H

#include "record/thread.h"

/* Charges what vms_sample_address found, if anything. Needs the thread's lock. */
void vms__sample_pending_address(vms_thread *thread);

#endif
