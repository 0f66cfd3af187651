#include "cli/launch/child.h"

#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/launch/preload.h"
#include "cli/launch/witness.h"

typedef struct signal_state {
    sigset_t mask;
    struct sigaction on_child;
} signal_state;

/* The signals that are passed on to the command. Those of job control keep their default action, so
 * that the shell sees vmscope stop together with the command. */
static sigset_t relayed_signals(void) {
    static const int job_control[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
    sigset_t signals;
    sigfillset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(job_control); i++)
        sigdelset(&signals, job_control[i]);
    return signals;
}

static void become_command(char *const *command, char **environment, const signal_state *original,
                           int pause_signal) {
    /* SIGKILL is the one fatal signal that cannot be passed on. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigaction(SIGCHLD, &original->on_child, NULL);
    /* The pause signal may be sent to the whole group. Unless it is ignored, it would end a shell,
     * or a runtime that has not finished starting. */
    if (pause_signal)
        signal(pause_signal, SIG_IGN);
    sigprocmask(SIG_SETMASK, &original->mask, NULL);
    g_autofree char *pid = g_strdup_printf("%d", getpid());
    preload_execute(command[0], command,
                    g_environ_setenv(environment, "VMSCOPE_RUN_PID", pid, TRUE));
}

/* Closes our standard input and output, so that the other end of a pipe sees it close when the
 * command closes it. This also frees a descriptor for the witness's socket under the tightest
 * limit. */
static void release_streams(void) {
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
}

static int relay_until_exit(pid_t command, const sigset_t *signals, child_switch *pause,
                            missed_processes *missed, witness group) {
    for (;;) {
        siginfo_t info;
        int number = sigwaitinfo(signals, &info), status;
        if (number == pause->signal_number) {
            vms__switch_press(&pause->shared);
        } else if (number > 0 && number != SIGCHLD) {
            bool delivered = witness_saw(&group, number) && getpgid(command) == getpgrp();
            if (!delivered && info.si_pid != command)
                kill(command, number);
        }
        missed_collect(missed);
        /* As the first process of a container, we are given every orphan. */
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
            if (ended == command) {
                witness_end(&group);
                return status;
            }
        }
    }
}

child_result child_run(char *const *command, char **environment, child_switch *pause,
                       missed_processes *missed, void (*on_start)(void *context), void *context) {
    /* The child reports a failed exec through shared memory. A pipe would take two descriptors,
     * which a tight limit may not allow. */
    int *start_error =
        mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (start_error == MAP_FAILED)
        return (child_result){.start_error = errno};
    child_result result = {0};
    signal_state original;
    sigset_t signals = relayed_signals();
    sigprocmask(SIG_BLOCK, &signals, &original.mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &original.on_child);

    pid_t pid = fork();
    if (pid == 0)
        become_command(command, environment, &original, pause->signal_number);
    if (pid <= 0)
        *start_error = errno;
    if (pid == 0)
        _exit(EXIT_FAILURE);
    if (pid > 0) {
        release_streams();
        witness group = witness_start();
        if (on_start)
            on_start(context);
        result.wait_status = relay_until_exit(pid, &signals, pause, missed, group);
    }
    result.start_error = *start_error;
    munmap(start_error, sizeof(int));

    /* Signals that are pending were meant for the command, and are dropped. From here on, only a
     * new one may end vmscope with another status than the command's. */
    while (sigtimedwait(&signals, NULL, &(struct timespec){0}) > 0)
        continue;
    sigdelset(&signals, SIGINT);
    sigdelset(&signals, SIGTERM);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    return result;
}

int child_mirror_status(int wait_status) {
    if (WIFEXITED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    /* Our core dump would overwrite the command's. */
    prctl(PR_SET_DUMPABLE, 0);
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, number);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    raise(number);
    return 128 + number;
}
