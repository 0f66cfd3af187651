#include "os/cpu_timers.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/errno_guard.h"
#include "os/private_descriptors.h"

enum { ROOMY_SIGNAL_QUEUE = 1024 };

static struct timespec timespec_of(uint64_t ns) {
    return (struct timespec){(time_t)(ns / VMS__SECOND), (long)(ns % VMS__SECOND)};
}

bool vms__cpu_timer_create(timer_t *timer, int os_thread, int signal, void *tag) {
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = signal, .sigev_value.sival_ptr = tag};
#ifdef sigev_notify_thread_id
    event.sigev_notify_thread_id = os_thread;
#else
    event._sigev_un._tid = os_thread;
#endif
    return timer_create(vms__thread_cpu_clock(os_thread), &event, timer) == 0;
}

void vms__cpu_timer_set(timer_t timer, uint64_t first_ns, uint64_t period_ns) {
    VMS__KEEP_ERRNO;
    timer_settime(timer, 0, &(struct itimerspec){timespec_of(period_ns), timespec_of(first_ns)},
                  NULL);
}

/* A seccomp filter may answer perf_event_open by killing the process, as systemd's do. A signal
 * that finds the user's queue full arrives as SIGIO, which kills it too. A real-time kernel raises
 * the signal late, when the thread may be waiting. */
static bool counters_are_safe(void) {
    struct rlimit queue;
    return prctl(PR_GET_SECCOMP) <= 0 && getrlimit(RLIMIT_SIGPENDING, &queue) == 0 &&
           queue.rlim_cur >= ROOMY_SIGNAL_QUEUE && access("/sys/kernel/realtime", F_OK) != 0;
}

int vms__cpu_counter_open(int os_thread, int signal, uint64_t period_ns) {
    struct perf_event_attr event = {.size = sizeof event,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .sample_period = period_ns,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    if (!counters_are_safe())
        return -1;
    int counter = (int)syscall(SYS_perf_event_open, &event, os_thread, -1, -1, 0UL);
    if (counter < 0)
        return -1;
    struct f_owner_ex owner = {F_OWNER_TID, os_thread};
    if (fcntl(counter, F_SETOWN_EX, &owner) == 0 && fcntl(counter, F_SETSIG, signal) == 0 &&
        fcntl(counter, F_SETFL, O_ASYNC) == 0)
        return counter;
    vms__private_close(counter);
    return -1;
}
