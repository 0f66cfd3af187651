/* Hears from the loader of processes that cannot be recorded, and names them in the profile.
 * adapters/loader/missed.c is the other end, and describes a report. */
#ifndef VMSCOPE_CLI_LAUNCH_MISSED_H
#define VMSCOPE_CLI_LAUNCH_MISSED_H

#include "cli/launch/destination.h"

typedef struct missed_processes missed_processes;

/* Starts to listen, and says where in `*environment`. Each report raises SIGCHLD, so whoever waits
 * for the command wakes up for it. If there is no socket to be had, the loader prints its reports.
 */
missed_processes *missed_listen(const destination *profile, char ***environment);

/* Takes the reports that have arrived. Senders wait if this is not called. */
void missed_collect(missed_processes *self);

/* Stops listening, adds what was heard to the profile, and frees `self`. If nothing at all came of
 * the run, it looks for the cause in `program`, the file that was run. */
void missed_finish(missed_processes *self, const char *program);

#endif
