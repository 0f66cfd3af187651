/* The hidden file that the processes of a rotated run append to, as they would to a profile. Each
 * opens it once, so it needs no rights in the folder afterwards, and never waits for the command.
 * What has been read is given back to the file system and reads as zeroes, so whoever takes over
 * from a command that was killed finds exactly what is left. */
#ifndef VMSCOPE_CLI_ROTATION_SPOOL_H
#define VMSCOPE_CLI_ROTATION_SPOOL_H

#include "cli/launch/destination.h"
#include "stream/scan.h"

typedef struct spool {
    destination *file; /* Its `start` is where the unread chunks begin. */
    int descriptor;
    size_t run_end; /* The run chunk stays, because a process knows its run by it. */
    size_t freed_to;
} spool;

/* Opens `file`. After false it has told the user why. */
bool spool_open(spool *self, destination *file, const char *folder, char *const *command,
                uint64_t period_ms);

/* The paths of the spools of every run that writes in `folder`, or once did. */
char **spool_list(const char *folder);

/* What a spool says of its run. */
typedef struct spool_origin {
    uint64_t realtime_ns, period_ns;
    vms__span command;
    bool was_full;
    void *storage; /* Holds `command`. It is for g_free. */
} spool_origin;

/* Opens a spool whose command is gone, at its first unread chunk. Of `file`, it fills in only what
 * this header's functions need. False for any other file. */
bool spool_take_over(spool *self, destination *file, const char *path, spool_origin *origin);

bool spool_is_in_use(const spool *self);

/* Hands each new whole chunk to `take`. One that it returns false for comes again in the next call,
 * and then the result is false too. */
bool spool_read(spool *self, bool (*take)(void *context, const vms__chunk *chunk), void *context);

void spool_close(spool *self, bool removes);

#endif
