#include "cli/launch/child.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/launch/witness.h"

typedef struct signal_state {
    sigset_t mask;
    struct sigaction on_child;
} signal_state;

/* Job control keeps its default, so that the shell sees us stop together with the command. */
static sigset_t relayed_signals(void) {
    static const int job_control[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
    sigset_t signals;
    sigfillset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(job_control); i++)
        sigdelset(&signals, job_control[i]);
    return signals;
}

static void become_command(char *const *command, char **environment, const signal_state *original) {
    /* SIGKILL is the one fatal signal that cannot be passed on. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigaction(SIGCHLD, &original->on_child, NULL);
    sigprocmask(SIG_SETMASK, &original->mask, NULL);
    g_autofree char *pid = g_strdup_printf("%d", getpid());
    execvpe(command[0], command, g_environ_setenv(environment, "VMSCOPE_RUN_PID", pid, TRUE));
}

/* Returns the pid, or -1 with `*error` set. */
static pid_t start(char *const *command, char **environment, const signal_state *original,
                   int *error) {
    int report[2];
    pid_t pid = pipe2(report, O_CLOEXEC) == 0 ? fork() : -1;
    if (pid < 0) {
        *error = errno;
        return -1;
    }
    if (pid == 0) {
        become_command(command, environment, original);
        _exit(write(report[1], &errno, sizeof errno) < 0);
    }
    close(report[1]);
    bool failed = read(report[0], error, sizeof *error) > 0;
    close(report[0]);
    if (failed)
        waitpid(pid, NULL, 0);
    return failed ? -1 : pid;
}

/* The other end of a pipe must see it close when the command closes it. */
static void release_streams(void) {
    int nothing = open("/dev/null", O_RDWR);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    if (nothing > STDOUT_FILENO)
        close(nothing);
}

static int relay_until_exit(pid_t command, const sigset_t *signals) {
    witness group = witness_start();
    for (;;) {
        siginfo_t info;
        int number = sigwaitinfo(signals, &info), status;
        if (number > 0 && number != SIGCHLD) {
            bool delivered = witness_saw(&group, number) && getpgid(command) == getpgrp();
            if (!delivered && info.si_pid != command)
                kill(command, number);
        }
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
            if (ended == command) {
                witness_end(&group);
                return status;
            }
        }
    }
}

static bool has_living_children(void) {
    pid_t ended;
    while ((ended = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    return ended == 0;
}

child_result child_run(char *const *command, char **environment) {
    child_result result = {0};
    signal_state original;
    sigset_t signals = relayed_signals();
    sigprocmask(SIG_BLOCK, &signals, &original.mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &original.on_child);
    /* Orphans become our children, which is how we learn that the run is not over. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    pid_t pid = start(command, environment, &original, &result.start_error);
    if (pid > 0) {
        release_streams();
        result.wait_status = relay_until_exit(pid, &signals);
        result.left_descendants = has_living_children();
    }

    /* From here only a fresh request to end may replace the command's status with our own. */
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
