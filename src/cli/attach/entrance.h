/* Gets an adapter into one process. adapters/loader/attach.h has the steps. */
#ifndef VMSCOPE_CLI_ATTACH_ENTRANCE_H
#define VMSCOPE_CLI_ATTACH_ENTRANCE_H

#include "inspect/identify.h"

/* The command's ends of the channel to one process. Each is -1 or an open descriptor. */
typedef struct entrance {
    int from_process;
    int to_process; /* Closing it ends the recording, and each byte pauses or resumes it. */
    int note;
    int number_there; /* The descriptor that the process has for the other end of `from_process`. */
} entrance;

/* `options` are as vms_channel has them. Errors are as injection_run's. */
bool entrance_open(entrance *door, target *process, const found_runtime *runtime,
                   const GString *options, GError **error);

/* Why the loader gave up after entrance_open had succeeded, for g_free; or NULL. */
char *entrance_complaint(const entrance *door);

/* True if `pid` has inherited the pipes, and with them the recording. */
bool entrance_is_inherited_by(const entrance *door, int pid);

/* These two may be called more than once. */
void entrance_end_recording(entrance *door);
void entrance_close(entrance *door);

#endif
