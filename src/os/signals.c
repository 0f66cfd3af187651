#include "os/signals.h"

#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/errno_guard.h"
#include "os/threads.h"

static bool (*claim_interrupt)(void *tag, uintptr_t address);
static struct sigaction displaced_action;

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

static void on_interrupt_signal(int number, siginfo_t *info, void *context) {
    VMS__KEEP_ERRNO;
    bool tagged = info->si_code == SI_TIMER || info->si_code == SI_QUEUE;
    if (tagged && claim_interrupt(info->si_value.sival_ptr, interrupted_address(context)))
        return;
    if (displaced_action.sa_handler == SIG_DFL || displaced_action.sa_handler == SIG_IGN)
        return;
    if (displaced_action.sa_flags & SA_SIGINFO)
        displaced_action.sa_sigaction(number, info, context);
    else
        displaced_action.sa_handler(number);
}

bool vms__interrupt_is_installed(void) {
    struct sigaction current;
    return sigaction(SIGURG, NULL, &current) == 0 && current.sa_sigaction == on_interrupt_signal;
}

bool vms__interrupt_install(bool (*claim)(void *tag, uintptr_t address)) {
    if (vms__interrupt_is_installed())
        return true;
    claim_interrupt = claim;
    struct sigaction action = {.sa_sigaction = on_interrupt_signal,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    return sigaction(SIGURG, &action, &displaced_action) == 0;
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
