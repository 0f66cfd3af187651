#include "os/clock.h"

#include <sys/resource.h>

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

uint64_t vms__own_cpu_ns(void) { return read_clock(CLOCK_THREAD_CPUTIME_ID); }

enum { TICKS_IN_EITHER_MODE, TICKS_IN_USER_MODE, EXACT_CPU_TIME, OF_ONE_THREAD = 4 };

/* This is the kernel's name for a thread's clock. pthread_getcpuclockid gives the exact one too,
 * but crashes on a thread that has been joined. */
static clockid_t thread_clock(int os_thread, unsigned kind) {
    return (clockid_t)(~(unsigned)os_thread << 3 | OF_ONE_THREAD | kind);
}

clockid_t vms__thread_cpu_clock(int os_thread) { return thread_clock(os_thread, EXACT_CPU_TIME); }

uint64_t vms__thread_cpu_ns(int os_thread) {
    VMS__KEEP_ERRNO;
    return read_clock(vms__thread_cpu_clock(os_thread));
}

uint64_t vms__thread_kernel_ns(int os_thread) {
    uint64_t user_ns = read_clock(thread_clock(os_thread, TICKS_IN_USER_MODE));
    return read_clock(thread_clock(os_thread, TICKS_IN_EITHER_MODE)) - user_ns;
}

uint64_t vms__kernel_tick_ns(void) {
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return tick.tv_nsec < VMS__MILLISECOND ? VMS__MILLISECOND : (uint64_t)tick.tv_nsec;
}

uint64_t vms__own_sleeps(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return (uint64_t)usage.ru_nvcsw;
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
