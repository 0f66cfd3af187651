/* A thread's time, as it waits to be written. Everything here needs the thread's lock. */
#ifndef VMSCOPE_RECORD_SAMPLING_STRETCHES_H
#define VMSCOPE_RECORD_SAMPLING_STRETCHES_H

#include "record/thread.h"

/* Adds a stretch that ends at `end_ns`, or lengthens the last one. `start_ns` is worked out. */
void vms__stretch_add(vms_thread *thread, vms__stretch stretch);

/* Moves those that are weighed and named to `into`, whose own are dropped. Gives the time of those
 * that are weighed and still wait for a name. */
vms_duration vms__stretches_take_finished(vms_thread *thread, vms__stretches *into);

static inline uint64_t vms__stretch_wall_ns(const vms__stretch *stretch) {
    return stretch->cpu_ns + stretch->off_cpu_ns;
}

#endif
