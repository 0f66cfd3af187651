/* What a tick makes of a thread. Its CPU time is for the interrupts to place; a tick looks only at
 * whether it is asleep, and where.
 *
 *                 asleep, and it did not run during the walk
 *     running ------------------------------------------------> parked
 *        ^                                                      |  ^  |
 *        +--------------- its CPU clock has moved --------------+  +--+ it has not: no walk
 *
 * Each tick that finds a wait counts the whole time since the tick before. That is right on
 * average, however short the waits, and weighing then holds the sum to the thread's clocks. */
#ifndef VMSCOPE_RECORD_SAMPLING_WAITS_H
#define VMSCOPE_RECORD_SAMPLING_WAITS_H

#include "record/thread.h"

/* What a tick read under the thread's lock. */
typedef struct vms__sighting {
    vms_duration elapsed;
    uint64_t cpu_reading;
    int os_thread;
    bool has_interrupts;
    /* The holder of the global lock plus one, once some thread has needed it in this tick. */
    uint32_t *holder;
} vms__sighting;

/* Needs the roster, and not the thread's lock. */
void vms__watch_thread(vms_thread *thread, const vms__sighting *seen);

/* True if the thread's signals come through. Needs the roster. */
bool vms__hears_interrupts(const vms_thread *thread);

#endif
