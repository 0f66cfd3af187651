/* Snapshots of what is alive, and the writing of those and of frees. */
#ifndef VMSCOPE_RECORD_HEAP_CENSUS_H
#define VMSCOPE_RECORD_HEAP_CENSUS_H

#include "record/heap/live.h"

void vms__holders_free(vms__holders holders);

/* Needs the table's lock. */
void vms__census_discard(vms__live *live);

/* Takes the lock itself, and drains the queue first. */
void vms__census_now(vms__live *live, vms__census_reason reason);

/* Takes the lock itself, and encodes without it. `*last_id` numbers the censuses of a stream. */
void vms__census_write(vms__live *live, vms__encoder *encoder, uint64_t origin_ns,
                       uint64_t *last_id);

/* Makes the present the peak so far, for a stream that rotation has begun. Takes the lock. */
void vms__peak_restart(vms__live *live);

#endif
