#include "os/signals.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "os/errno_guard.h"
#include "processor/machine.h"

static vms__signal_claim *claim_shared_signal, *claim_private_signal;

/* The newest first. There are two because ours may be put back over a program's own. */
enum { DISPLACED_ACTIONS = 2, PASSED_ON = 0x766d7300 };
static struct sigaction displaced_actions[DISPLACED_ACTIONS];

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

static void on_shared_signal(int number, siginfo_t *info, void *context) {
    VMS__KEEP_ERRNO;
    /* A program's plain handler has neither to pass on. */
    if (info && context && !claim_shared_signal(info, context))
        pass_signal_on(number, info, context);
}

bool vms__shared_signal_is_installed(void) {
    struct sigaction current;
    return sigaction(SIGURG, NULL, &current) == 0 && current.sa_sigaction == on_shared_signal;
}

int vms__shared_signal_install(vms__signal_claim *claim) {
    struct sigaction current;
    if (sigaction(SIGURG, NULL, &current) != 0)
        return 0;
    if (current.sa_sigaction == on_shared_signal)
        return SIGURG;
    claim_shared_signal = claim;
    if (current.sa_handler != displaced_actions[0].sa_handler)
        displaced_actions[1] = displaced_actions[0];
    displaced_actions[0] = current;
    struct sigaction action = {.sa_sigaction = on_shared_signal,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    return sigaction(SIGURG, &action, NULL) == 0 ? SIGURG : 0;
}

/* glibc keeps this signal to make every thread change its user id together. Its sigaction,
 * sigprocmask and sigwait refuse or skip the number, and it sets its own handler just once.
 * ThreadSanitizer must see a handler being set, which rules the signal out there. */
#if defined(__GLIBC__) && VMS__PROCESSOR_IS_KNOWN && !defined(__SANITIZE_THREAD__)
enum { PRIVATE_SIGNAL = 33 };
#else
enum { PRIVATE_SIGNAL = 0 };
#endif

static void (*library_handler)(int number, siginfo_t *info, void *context);

static void on_private_signal(int number, siginfo_t *info, void *context) {
    VMS__KEEP_ERRNO;
    if (!claim_private_signal(info, context))
        library_handler(number, info, context);
}

static uint64_t signal_bit(int number) { return UINT64_C(1) << (number - 1); }

int vms__private_signal_install(vms__signal_claim *claim) {
    vms__kernel_action action = {0};
    if (library_handler || !PRIVATE_SIGNAL)
        return PRIVATE_SIGNAL;
    syscall(SYS_rt_sigaction, PRIVATE_SIGNAL, NULL, &action, sizeof action.mask);
    if (action.handler <= (uintptr_t)SIG_IGN || !(action.flags & SA_SIGINFO))
        return 0;
    claim_private_signal = claim;
    library_handler = (void (*)(int, siginfo_t *, void *))action.handler;
    action.handler = (uintptr_t)on_private_signal;
    action.flags |= SA_RESTART | SA_ONSTACK;
    /* A handler of the program's that cut into ours might never return to it. The kernel ends a
     * process that faults with the signal blocked. */
    action.mask = ~(signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGFPE) |
                    signal_bit(SIGILL) | signal_bit(SIGTRAP) | signal_bit(SIGSYS));
    if (syscall(SYS_rt_sigaction, PRIVATE_SIGNAL, &action, NULL, sizeof action.mask) != 0)
        library_handler = NULL;
    return library_handler ? PRIVATE_SIGNAL : 0;
}
