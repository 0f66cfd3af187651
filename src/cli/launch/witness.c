#include "cli/launch/witness.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static void answer_questions(int socket) {
    /* If the witness were called vmscope too, a signal sent to every process of that name would
     * look like one sent to the group. */
    prctl(PR_SET_NAME, "signal-witness");
    memset(program_invocation_name, ' ', strlen(program_invocation_name));
    dup2(socket, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    for (int number; read(STDIN_FILENO, &number, sizeof number) == sizeof number;) {
        sigset_t asked;
        sigemptyset(&asked);
        sigaddset(&asked, number);
        bool seen = sigtimedwait(&asked, NULL, &(struct timespec){0}) == number;
        send(STDIN_FILENO, &seen, sizeof seen, MSG_NOSIGNAL);
    }
}

witness witness_start(void) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return (witness){-1, -1};
    pid_t pid = fork();
    if (pid == 0) {
        answer_questions(ends[1]);
        _exit(0);
    }
    close(ends[1]);
    return (witness){pid, ends[0]};
}

/* Someone may stop the whole group, and then continue only the processes that they know. */
static void wake(const witness *self) {
    if (self->pid > 0)
        kill(self->pid, SIGCONT);
}

bool witness_saw(const witness *self, int signal_number) {
    wake(self);
    bool seen = false;
    return send(self->socket, &signal_number, sizeof signal_number, MSG_NOSIGNAL) > 0 &&
           recv(self->socket, &seen, sizeof seen, 0) > 0 && seen;
}

void witness_end(const witness *self) {
    wake(self);
    close(self->socket);
    if (self->pid > 0)
        waitpid(self->pid, NULL, 0);
}
