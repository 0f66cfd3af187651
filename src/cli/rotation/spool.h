/* The hidden file that the processes of a rotated run append to, as they would to a profile. Each
 * opens it once, so it needs no rights in the folder afterwards, and never waits for the command.
 * What has been read is given back to the file system. */
#ifndef VMSCOPE_CLI_ROTATION_SPOOL_H
#define VMSCOPE_CLI_ROTATION_SPOOL_H

#include "cli/launch/destination.h"
#include "stream/scan.h"

typedef struct spool {
    destination *file; /* Its `start` is where the unread chunks begin. */
    int descriptor;
    size_t freed_to;
} spool;

/* Opens `file`. After false it has told the user why. */
bool spool_open(spool *self, destination *file, const char *folder, char *const *command);

/* Hands each new whole chunk to `take`. One that it returns false for comes again in the next call,
 * and then the result is false too. */
bool spool_read(spool *self, bool (*take)(void *context, const vms__chunk *chunk), void *context);

void spool_close(spool *self, bool removes);

#endif
