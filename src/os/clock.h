#ifndef VMSCOPE_OS_CLOCK_H
#define VMSCOPE_OS_CLOCK_H

#include <time.h>

#include <vmscope/base.h>

#include "processor/machine.h"

enum { VMS__MILLISECOND = 1000000, VMS__SECOND = 1000000000 };

uint64_t vms__realtime_ns(void);
uint64_t vms__process_cpu_ns(void);
uint64_t vms__own_cpu_ns(void);

clockid_t vms__thread_cpu_clock(int os_thread);

/* VMS_UNKNOWN once that thread has ended. */
uint64_t vms__thread_cpu_ns(int os_thread);

/* The time that a thread has spent in the kernel. Most kernels count it in whole ticks, each of
 * which goes to the mode that it interrupted. Safe in signal handlers. */
uint64_t vms__thread_kernel_ns(int os_thread);

/* The time between two of the kernel's ticks. */
uint64_t vms__kernel_tick_ns(void);

/* How often the calling thread has gone to sleep. Safe in signal handlers. */
uint64_t vms__own_sleeps(void);

/* The cycle counter, scaled to nanoseconds since the clock was started. */
typedef struct vms__fast_clock {
    uint64_t origin;
    double ns_per_cycle;
    uint64_t reading_ps;
} vms__fast_clock;

/* Takes a millisecond. */
void vms__fast_clock_start(vms__fast_clock *clock);

static inline uint64_t vms__fast_clock_read(const vms__fast_clock *clock) {
    return (uint64_t)(int64_t)((double)(int64_t)(vms__cycles() - clock->origin) *
                               clock->ns_per_cycle);
}

#endif
