/* The profile of a run, from before the command starts. What the file replaced is kept until the
 * run has recorded something. */
#ifndef VMSCOPE_CLI_LAUNCH_DESTINATION_H
#define VMSCOPE_CLI_LAUNCH_DESTINATION_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct destination {
    const char *name; /* As the user gave it. */
    char *path;       /* Absolute. */
    uint64_t run_id;
    size_t start;          /* Where this run's chunks begin. */
    bool appending;        /* The file was a profile already, and stays in place. */
    GMappedFile *replaced; /* Or NULL. */
} destination;

/* Makes a new file with the run chunk, or with `append` joins the run of an existing profile.
 * After false it has told the user why. */
bool destination_open(destination *profile, const char *name, char *const *command, bool append);

/* Puts back what was at the path before. */
void destination_undo(destination *profile);

/* Removes the ring files of the profile that was replaced. */
void destination_keep(const destination *profile);

void destination_clear(destination *profile);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(destination, destination_clear)

#endif
