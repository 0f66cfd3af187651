#include "os/signals.h"

#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/errno_guard.h"
#include "os/threads.h"

static bool (*claim_interrupt)(void *tag, uintptr_t address);

/* The newest first. There are two because ours may be put back over a program's own. */
enum { DISPLACED_ACTIONS = 2, PASSED_ON = 0x766d7300 };
static struct sigaction displaced_actions[DISPLACED_ACTIONS];

static uintptr_t interrupted_address(const ucontext_t *context) {
#if defined(__x86_64__)
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
    return (uintptr_t)context->uc_mcontext.pc;
#else
    (void)context;
    return 0;
#endif
}

/* The handler that ours displaced may itself pass signals on to ours. Linux leaves si_errno unused,
 * so it counts the rounds, and each round goes to an older handler. A flag of our own would stay
 * set if a handler left by longjmp. */
static void pass_signal_on(int number, siginfo_t *info, void *context) {
    int mark = info->si_errno;
    int round = mark > PASSED_ON ? mark - PASSED_ON : 0;
    if (round >= DISPLACED_ACTIONS)
        return;
    const struct sigaction *next = &displaced_actions[round];
    if (next->sa_handler == SIG_DFL || next->sa_handler == SIG_IGN)
        return;
    info->si_errno = PASSED_ON + round + 1;
    if (next->sa_flags & SA_SIGINFO)
        next->sa_sigaction(number, info, context);
    else
        next->sa_handler(number);
    info->si_errno = mark;
}

static void on_interrupt_signal(int number, siginfo_t *info, void *context) {
    VMS__KEEP_ERRNO;
    /* A program's plain handler has neither to pass on. */
    if (!info || !context)
        return;
    bool tagged = info->si_code == SI_TIMER || info->si_code == SI_QUEUE;
    if (!tagged || !claim_interrupt(info->si_value.sival_ptr, interrupted_address(context)))
        pass_signal_on(number, info, context);
}

bool vms__interrupt_is_installed(void) {
    struct sigaction current;
    return sigaction(SIGURG, NULL, &current) == 0 && current.sa_sigaction == on_interrupt_signal;
}

bool vms__interrupt_install(bool (*claim)(void *tag, uintptr_t address)) {
    struct sigaction current;
    if (sigaction(SIGURG, NULL, &current) != 0)
        return false;
    if (current.sa_sigaction == on_interrupt_signal)
        return true;
    claim_interrupt = claim;
    if (current.sa_handler != displaced_actions[0].sa_handler)
        displaced_actions[1] = displaced_actions[0];
    displaced_actions[0] = current;
    struct sigaction action = {.sa_sigaction = on_interrupt_signal,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    return sigaction(SIGURG, &action, NULL) == 0;
}

bool vms__cpu_timer_start(timer_t *timer, uint64_t period_ns, void *tag) {
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGURG, .sigev_value.sival_ptr = tag};
#ifdef sigev_notify_thread_id
    event.sigev_notify_thread_id = vms__os_thread();
#else
    event._sigev_un._tid = vms__os_thread();
#endif
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, timer) != 0)
        return false;
    struct timespec period = {(time_t)(period_ns / VMS__SECOND), (long)(period_ns % VMS__SECOND)};
    timer_settime(*timer, 0, &(struct itimerspec){period, period}, NULL);
    return true;
}

void vms__interrupt_send(int os_thread, void *tag) {
    siginfo_t info = {.si_signo = SIGURG, .si_code = SI_QUEUE};
    info.si_value.sival_ptr = tag;
    syscall(SYS_rt_tgsigqueueinfo, getpid(), os_thread, SIGURG, &info);
}
