#include "os/fatal_signals.h"

#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "os/errno_guard.h"
#include "os/imports.h"
#include "os/threads.h"
#include "processor/machine.h"

enum { RUN_ON_NS = 50000 };

typedef void plain_handler(int number);
typedef plain_handler *handler_setter(int number, plain_handler *handler);

static int (*real_sigaction)(int number, const struct sigaction *action, struct sigaction *old);
static int (*real_kill)(pid_t pid, int number);
static handler_setter *real_signal, *real_bsd_signal, *real_sysv_signal, *real_strict_signal;

static vms__before_death *call_before_death;

/* A child of vfork shares this memory and has another pid. It must change nothing here. */
static pid_t watched_pid;

/* What the program asked for, wherever the kernel has one of the two handlers below instead. */
static struct sigaction programs_actions[NSIG];

static bool ends_the_process(int number) {
    static const int fatal[] = {SIGHUP,  SIGINT,  SIGQUIT,   SIGUSR1, SIGUSR2,
                                SIGPIPE, SIGALRM, SIGTERM,   SIGXCPU, SIGXFSZ,
                                SIGPROF, SIGIO,   SIGVTALRM, SIGPWR,  SIGSTKFLT};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        if (fatal[i] == number)
            return true;
    return number >= SIGRTMIN && number <= SIGRTMAX;
}

/* The kernel drops a signal with the default action that is sent to pid 1. */
static bool is_watched_signal(int number) {
    return ends_the_process(number) && getpid() == watched_pid && watched_pid != 1;
}

void vms__die_by(int number) {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    real_sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    syscall(SYS_tgkill, getpid(), vms__os_thread(), number);
}

/* A process knows when it signals itself, which includes SIGPIPE and SIGXFSZ. */
static bool could_have_come_later(const siginfo_t *info, const ucontext_t *context) {
    bool sent = info->si_code == SI_USER || info->si_code == SI_TKILL || info->si_code == SI_QUEUE;
    return !(sent && info->si_pid == getpid()) && vms__system_call_result(context) != -EINTR;
}

/* The C library's timer_create may allocate. The timers go with the process. */
static bool signal_this_thread_again(int number) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = number};
#ifdef sigev_notify_thread_id
    event.sigev_notify_thread_id = vms__os_thread();
#else
    event._sigev_un._tid = vms__os_thread();
#endif
    int timer = 0;
    struct itimerspec soon = {.it_value.tv_nsec = RUN_ON_NS};
    return syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) == 0 &&
           syscall(SYS_timer_settime, timer, 0, &soon, NULL) == 0;
}

static void instead_of_default(int number, siginfo_t *info, void *context);

bool vms__is_default_action(const struct sigaction *action) {
    return action->sa_handler == SIG_DFL || action->sa_sigaction == instead_of_default;
}

static bool stands_in_for_default(int number) {
    struct sigaction current;
    return real_sigaction(number, NULL, &current) == 0 &&
           current.sa_sigaction == instead_of_default;
}

static void instead_of_default(int number, siginfo_t *info, void *context) {
    VMS__KEEP_ERRNO;
    /* A handler that was installed unseen may pass signals on to the one that it found. It would
     * have found SIG_DFL, which cannot be called. */
    if (!stands_in_for_default(number))
        return;
    if (getpid() == watched_pid &&
        !call_before_death(number, could_have_come_later(info, context))) {
        if (signal_this_thread_again(number))
            return;
        call_before_death(number, false);
    }
    vms__die_by(number);
}

static void instead_of_one_shot(int number, siginfo_t *info, void *context);

static bool needs_stand_in(const struct sigaction *action) {
    return action->sa_handler == SIG_DFL ||
           (action->sa_handler != SIG_IGN && (action->sa_flags & SA_RESETHAND));
}

static bool is_stand_in(const struct sigaction *action) {
    return action->sa_sigaction == instead_of_default ||
           action->sa_sigaction == instead_of_one_shot;
}

/* Without SA_RESTART, a thread that was waiting can be told by its EINTR. */
static int install_stand_in(int number, const struct sigaction *wanted, struct sigaction *old) {
    struct sigaction action = *wanted;
    if (wanted->sa_handler == SIG_DFL) {
        action.sa_sigaction = instead_of_default;
        action.sa_flags = SA_SIGINFO | SA_ONSTACK;
        sigfillset(&action.sa_mask);
    } else {
        action.sa_sigaction = instead_of_one_shot;
        action.sa_flags |= SA_SIGINFO;
    }
    programs_actions[number] = *wanted;
    return real_sigaction(number, &action, old);
}

/* The kernel has just put the default action back, as SA_RESETHAND asks. */
static void instead_of_one_shot(int number, siginfo_t *info, void *context) {
    struct sigaction action = programs_actions[number], current;
    if (is_watched_signal(number) && real_sigaction(number, NULL, &current) == 0 &&
        current.sa_handler == SIG_DFL) {
        current.sa_flags = action.sa_flags;
        install_stand_in(number, &current, NULL);
    }
    if (action.sa_handler == SIG_DFL)
        raise(number);
    else if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, info, context);
    else
        action.sa_handler(number);
}

static int on_sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    if (!ends_the_process(number))
        return real_sigaction(number, action, old);
    struct sigaction shown = programs_actions[number];
    int result =
        action && needs_stand_in(action) && !is_stand_in(action) && is_watched_signal(number)
            ? install_stand_in(number, action, old)
            : real_sigaction(number, action, old);
    if (result == 0 && old && is_stand_in(old))
        *old = shown;
    return result;
}

/* `flags` are those that `real` gives to sigaction. */
static plain_handler *set_handler(handler_setter *real, int flags, int number,
                                  plain_handler *handler) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old = {0};
    if (!ends_the_process(number) || handler == SIG_ERR)
        return real(number, handler);
    if (!needs_stand_in(&action)) {
        old.sa_handler = real(number, handler);
        return is_stand_in(&old) ? programs_actions[number].sa_handler : old.sa_handler;
    }
    if (!(flags & SA_NODEFER))
        sigaddset(&action.sa_mask, number);
    return on_sigaction(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

static plain_handler *on_signal(int number, plain_handler *handler) {
    return set_handler(real_signal, SA_RESTART, number, handler);
}

static plain_handler *on_sysv_signal(int number, plain_handler *handler) {
    return set_handler(real_sysv_signal, (int)(SA_RESETHAND | SA_NODEFER), number, handler);
}

static bool is_blocked_here(int number) {
    sigset_t blocked;
    return pthread_sigmask(SIG_BLOCK, NULL, &blocked) != 0 || sigismember(&blocked, number);
}

/* The handler may run on another thread, and the sender must not outlive its own signal. */
static int on_kill(pid_t pid, int number) {
    int result = real_kill(pid, number);
    if (result == 0 && (pid == watched_pid || pid == 0 || pid == -getpgrp()) &&
        is_watched_signal(number) && stands_in_for_default(number) && !is_blocked_here(number)) {
        call_before_death(number, false);
        vms__die_by(number);
    }
    return result;
}

static void review_all_signals(void) {
    watched_pid = getpid();
    for (int number = 1; number < NSIG; number++) {
        struct sigaction current;
        if (!ends_the_process(number) || real_sigaction(number, NULL, &current) != 0)
            continue;
        if (watched_pid == 1 && is_stand_in(&current))
            real_sigaction(number, &programs_actions[number], NULL);
        else if (watched_pid != 1 && !is_stand_in(&current) && needs_stand_in(&current))
            install_stand_in(number, &current, NULL);
    }
}

static void review_signals_in_child(void) {
    VMS__KEEP_ERRNO;
    if (watched_pid == 1 || getpid() == 1)
        review_all_signals();
    watched_pid = getpid();
}

void vms__fatal_signals_watch(vms__before_death *before_death) {
    /* In a program that is compiled for strict C or POSIX, `signal` is __sysv_signal. */
    static const vms__redirect redirects[] = {
        VMS__REDIRECT("sigaction", on_sigaction, real_sigaction),
        VMS__REDIRECT("signal", on_signal, real_signal),
        VMS__REDIRECT("bsd_signal", on_signal, real_bsd_signal),
        VMS__REDIRECT("sysv_signal", on_sysv_signal, real_sysv_signal),
        VMS__REDIRECT("__sysv_signal", on_sysv_signal, real_strict_signal),
        VMS__REDIRECT("kill", on_kill, real_kill)};
    call_before_death = before_death;
    vms__redirect_imports(redirects, sizeof redirects / sizeof *redirects);
    if (!real_sigaction) /* The program is linked statically. */
        return;
    pthread_atfork(NULL, NULL, review_signals_in_child);
    review_all_signals();
}
