/* Runs the user's command as if vmscope were not between it and its caller. */
#ifndef VMSCOPE_CLI_LAUNCH_CHILD_H
#define VMSCOPE_CLI_LAUNCH_CHILD_H

#include "cli/launch/missed.h"
#include "os/shared_switch.h"

typedef struct child_result {
    int start_error; /* An errno if the command never ran, or else 0. */
    int wait_status;
} child_result;

/* The signal that pauses and resumes the run. */
typedef struct child_switch {
    int signal_number; /* 0 if there is none. */
    vms__switch shared;
} child_switch;

/* Gives up our standard input and output to the command, passes signals on, and waits. Adds the
 * command's pid to its environment as VMSCOPE_RUN_PID. The switch's signal is not passed on, and
 * the command starts with it ignored. Call it before any thread starts. `on_start`, unless it is
 * NULL, is called with `context` once threads are safe, and those that it starts get no signals. */
child_result child_run(char *const *command, char **environment, child_switch *pause,
                       missed_processes *missed, void (*on_start)(void *context), void *context);

/* Returns the command's exit status, or dies by the signal that killed it. */
int child_mirror_status(int wait_status);

#endif
