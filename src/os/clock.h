#ifndef VMSCOPE_OS_CLOCK_H
#define VMSCOPE_OS_CLOCK_H

#include <vmscope/base.h>

enum { VMS__MILLISECOND = 1000000, VMS__SECOND = 1000000000 };

uint64_t vms__realtime_ns(void);
uint64_t vms__process_cpu_ns(void);

/* VMS_UNKNOWN once that thread has ended. */
uint64_t vms__thread_cpu_ns(int os_thread);

static inline uint64_t vms__cycles(void) {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    uint64_t cycles;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(cycles));
    return cycles;
#else
    return vms_now_ns();
#endif
}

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
