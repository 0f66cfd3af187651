/* The environment in which every supported runtime loads its adapter and joins a run. */
#ifndef VMSCOPE_CLI_LAUNCH_ENVIRONMENT_H
#define VMSCOPE_CLI_LAUNCH_ENVIRONMENT_H

#include <stdint.h>

/* A copy of our own environment, for g_strfreev, with the recorder's options at their defaults.
 * `profile` is absolute. */
char **environment_for_run(uint64_t run_id, const char *profile);

/* Sets a recorder option, by its name in vmscope/options.h. */
char **environment_with_option(char **environment, const char *name, const char *value);

#endif
