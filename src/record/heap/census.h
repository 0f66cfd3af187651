/* Snapshots of what is alive, and the writing of those and of frees. */
#ifndef VMSCOPE_RECORD_HEAP_CENSUS_H
#define VMSCOPE_RECORD_HEAP_CENSUS_H

#include "record/heap/live.h"

/* Both need the table's lock. A census sees only changes that have left the queue. */
void vms__census_take(vms__live *live, vms__census_reason reason);
void vms__census_discard(vms__live *live);

/* Needs the lock too. */
static inline void vms__census_if_at_peak(vms__live *live) {
    if (VMS_UNLIKELY(live->bytes >= live->next_peak))
        vms__census_take(live, VMS__CENSUS_PEAK);
}

/* Takes the lock itself, and drains the queue first. */
void vms__census_now(vms__live *live, vms__census_reason reason);

/* Takes the lock itself, and encodes without it. `*last_id` numbers the censuses of a stream. */
void vms__census_write(vms__live *live, vms__encoder *encoder, uint64_t origin_ns,
                       uint64_t *last_id);

#endif
