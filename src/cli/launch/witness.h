/* Tells a signal that was sent to this process from one that was sent to its whole group, which
 * the kernel does not. The command is in the group, so passing the second kind on would deliver it
 * twice, and a second interrupt kills most interpreters. The witness is an idle process in the
 * group, which can be asked whether it got the signal too. */
#ifndef VMSCOPE_CLI_LAUNCH_WITNESS_H
#define VMSCOPE_CLI_LAUNCH_WITNESS_H

#include <stdbool.h>
#include <sys/types.h>

typedef struct witness {
    pid_t pid; /* Negative if it could not start. It then has seen nothing. */
    int socket;
} witness;

/* The signals in question must be blocked already. */
witness witness_start(void);

/* True once for each signal that reached the witness. */
bool witness_saw(const witness *self, int signal_number);

void witness_end(const witness *self);

#endif
