/* The profile of a run, from before the command starts.
 *
 * A lock on the file tells other runs that it is in use. The profile that it replaces waits under a
 * hidden name until this run has ended well, because putting it back from there needs no space. */
#ifndef VMSCOPE_CLI_LAUNCH_DESTINATION_H
#define VMSCOPE_CLI_LAUNCH_DESTINATION_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "cli/launch/outcome.h"

typedef struct destination {
    char *name;     /* As the user gave it, or the free name that was taken instead. */
    char *path;     /* Absolute. */
    char *file;     /* Where `path` leads, through any symbolic links. */
    char *previous; /* The hidden name. */
    void *lock;     /* A mapping of the file, which holds our lock without a descriptor. */
    struct stat about;
    uint64_t run_id;
    size_t start;      /* Where this run's chunks begin. */
    bool appending;    /* The file was a profile already, and stays in place. */
    struct stat found; /* What was at the path at first. All zero if nothing was. */
} destination;

/* Makes a new file with the run chunk, or with `append` joins the run of an existing profile. If
 * another run is writing `name`, it takes a free name beside that, and says so. After false it has
 * told the user why. */
bool destination_open(destination *profile, const char *name, char *const *command, bool append);

/* False if the file has been removed, or another has taken its place. */
bool destination_is_in_place(const destination *profile);

/* Reads who has joined the run so far. */
outcome destination_outcome(const destination *profile);

/* True if another process has the file open for recording. */
bool destination_is_shared(destination *profile);

/* True if a profile that was at the path waits under the hidden name. */
bool destination_has_previous(const destination *profile);

/* Puts back what was at the path before. After false it has told the user why not. */
bool destination_undo(const destination *profile);

/* Removes the profile that was replaced, and its ring files. */
void destination_drop_previous(const destination *profile);

void destination_clear(destination *profile);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(destination, destination_clear)

#endif
