/* Chooses allocations by a countdown of bytes. vms__weight_of says what each chosen one stands for.
 *
 * Points are laid along the bytes of all small allocations, a mean of `rate` apart. No gap is
 * shorter than a small allocation, so one of n bytes holds a point with the probability n / rate,
 * whatever came before it. Larger ones are all recorded, and take no part in the countdown. */
#ifndef VMSCOPE_RECORD_HEAP_ALLOC_SAMPLING_H
#define VMSCOPE_RECORD_HEAP_ALLOC_SAMPLING_H

#include "record/thread.h"

static inline uint64_t vms__smallest_exact_allocation(uint64_t rate) { return rate / 2; }

int64_t vms__first_countdown(uint64_t *random, uint64_t rate);

/* For a countdown that has run out. */
int64_t vms__next_countdown(uint64_t *random, uint64_t rate, int64_t countdown);

/* These set the two numbers that vms_alloc_wanted reads. Owner only. */
void vms__alloc_sampling_start(vms_thread *thread);
void vms__alloc_sampling_advance(vms_thread *thread);

/* No allocation is wanted after this. */
void vms__alloc_sampling_stop(vms_thread *thread);

#endif
