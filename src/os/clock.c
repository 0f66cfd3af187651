#include "os/clock.h"

#include <time.h>

#include "os/errno_guard.h"

static uint64_t read_clock(clockid_t clock) {
    struct timespec now;
    if (clock_gettime(clock, &now) != 0)
        return VMS_UNKNOWN;
    return (uint64_t)now.tv_sec * VMS__SECOND + (uint64_t)now.tv_nsec;
}

uint64_t vms_now_ns(void) { return read_clock(CLOCK_MONOTONIC); }

uint64_t vms__realtime_ns(void) { return read_clock(CLOCK_REALTIME); }

uint64_t vms__process_cpu_ns(void) { return read_clock(CLOCK_PROCESS_CPUTIME_ID); }

/* This is the kernel's name for a thread's clock. pthread_getcpuclockid gives the same, but
 * crashes on a thread that has been joined. */
uint64_t vms__thread_cpu_ns(int os_thread) {
    VMS__KEEP_ERRNO;
    return read_clock((clockid_t)(~(unsigned)os_thread << 3 | 6));
}

typedef struct clock_pair {
    uint64_t cycles;
    uint64_t ns;
} clock_pair;

/* Keeps the tightest of a few tries, since any one may be interrupted. */
static clock_pair read_both_clocks(void) {
    clock_pair best = {0, 0};
    uint64_t best_width = UINT64_MAX;
    for (int i = 0; i < 8; i++) {
        uint64_t before = vms__cycles();
        uint64_t ns = vms_now_ns();
        uint64_t width = vms__cycles() - before;
        if (width < best_width) {
            best_width = width;
            best = (clock_pair){before + width / 2, ns};
        }
    }
    return best;
}

void vms__fast_clock_start(vms__fast_clock *clock) {
    enum { READINGS = 200 };
    clock_pair first = read_both_clocks();
    uint64_t fastest = UINT64_MAX;
    for (uint64_t start = first.ns; start - first.ns < VMS__MILLISECOND;) {
        for (int i = 0; i < READINGS; i++)
            vms__cycles();
        uint64_t end = vms_now_ns();
        if (end - start < fastest)
            fastest = end - start;
        start = end;
    }
    clock_pair last = read_both_clocks();
    clock->origin = first.cycles;
    clock->ns_per_cycle = (double)(last.ns - first.ns) / (double)(last.cycles - first.cycles);
    clock->reading_ps = fastest * 1000 / READINGS;
}
