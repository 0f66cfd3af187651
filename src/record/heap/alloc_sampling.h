/* Sets the two numbers by which vms_alloc_wanted chooses allocations. Owner only.
 * vms__weight_of says what each chosen one stands for. */
#ifndef VMSCOPE_RECORD_HEAP_ALLOC_SAMPLING_H
#define VMSCOPE_RECORD_HEAP_ALLOC_SAMPLING_H

#include "record/thread.h"

void vms__alloc_sampling_start(vms_thread *thread);

/* Begins the next gap, once the countdown has run out. */
void vms__alloc_sampling_advance(vms_thread *thread);

/* No allocation is wanted after this. */
void vms__alloc_sampling_stop(vms_thread *thread);

#endif
