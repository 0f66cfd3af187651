/* --rotate and --keep. Each process begins a new stream at every boundary, and a thread of the
 * command carries the streams from the spool to the files of their stretches. */
#ifndef VMSCOPE_CLI_ROTATION_ROTATION_H
#define VMSCOPE_CLI_ROTATION_ROTATION_H

#include "cli/launch/destination.h"
#include "cli/launch/outcome.h"

/* As the user gave them, or NULL. */
extern struct rotation_options {
    char *seconds;
    char *keep;
} rotation_options;

typedef struct rotation rotation;

/* Passes the period on to recorder_options. After false it has told the user what is wrong. */
bool rotation_check_options(void);

/* Makes the folder, and opens `profile` as the spool. That and `command` must outlast the result.
 * After NULL it has told the user why. */
rotation *rotation_open(destination *profile, const char *folder, char *const *command);

/* Starts the thread. Until rotation_hold, `profile` must not be read. */
void rotation_start(rotation *self);
void rotation_hold(rotation *self);

/* Goes on until the run has no process left, or SIGINT or SIGTERM comes. */
void rotation_outlast_writers(rotation *self);

/* Both free `self`. The first finishes the files, and tells the user of them and of any errors. */
outcome rotation_end(rotation *self, bool is_quiet);
void rotation_cancel(rotation *self);

#endif
