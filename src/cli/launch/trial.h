/* Learns what a runtime can record, by profiling an empty program on it. */
#ifndef VMSCOPE_CLI_LAUNCH_TRIAL_H
#define VMSCOPE_CLI_LAUNCH_TRIAL_H

#include "cli/launch/outcome.h"
#include "cli/launch/runtimes.h"

/* The path of the runtime that a user named, for g_free. After NULL it has told the user why. */
char *trial_find_runtime(const char *name);

/* `recorded` is 0 unless the adapter works, and `errors` then has the first line that the runtime
 * printed. `*runs` is set to whether the runtime ran the program at all. */
outcome trial_run(const char *executable, bool *runs);

#endif
