/* A process that may be attached to, looked at from outside. */
#ifndef VMSCOPE_CLI_ATTACH_CANDIDATE_H
#define VMSCOPE_CLI_ATTACH_CANDIDATE_H

#include "inspect/identify.h"

typedef struct candidate {
    target *process;
    found_runtime runtime; /* Its name is NULL if the process has none. */
} candidate;

/* Errors are as target_open's. */
bool candidate_open(candidate *found, int pid, GError **error);
void candidate_clear(candidate *found);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(candidate, candidate_clear)

/* The same for the process that the user named, which must have a runtime. After false it has told
 * the user why not. */
bool candidate_open_named(candidate *found, int pid);

/* The words of its command line, for g_strfreev. After NULL it has told the user why. */
char **candidate_command(int pid);

/* False if it cannot be recorded now, or with the recorder's options as they were given. */
bool candidate_check(const candidate *found, GError **error);

#endif
