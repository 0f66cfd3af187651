/* Shows what interrupts alone cost. Preloaded into a program, this signals its main thread as
 * vmscope does, 1,000 times a second of CPU time, and does nothing in the handler. */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PERIOD_NS = 1000000 };

static void do_nothing(int number) { (void)number; }

/* A figure from a run with no interrupts would be wrong, so a refusal ends the program. */
static void require(int result, const char *what) {
    if (result >= 0)
        return;
    perror(what);
    _exit(EXIT_FAILURE);
}

static void start_interrupts(void) {
    struct sigaction action = {.sa_handler = do_nothing, .sa_flags = SA_RESTART};
    require(sigaction(SIGURG, &action, NULL), "sigaction");
    struct perf_event_attr event = {.size = sizeof event,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_TASK_CLOCK,
                                    .sample_period = PERIOD_NS,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1};
    int counter = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    require(counter, "perf_event_open");
    require(fcntl(counter, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, getpid()}), "fcntl");
    require(fcntl(counter, F_SETSIG, SIGURG), "fcntl");
    require(fcntl(counter, F_SETFL, O_ASYNC), "fcntl");
}

/* A server's workers are forked, and inherit no counter of their own. */
__attribute__((constructor)) static void start(void) {
    start_interrupts();
    pthread_atfork(NULL, NULL, start_interrupts);
}
