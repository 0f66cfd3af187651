/* A file that appears whole or not at all. One may be open at a time. */
#ifndef VMSCOPE_CLI_OUTPUT_H
#define VMSCOPE_CLI_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

#include "cli/file_kinds.h"

typedef struct output_file {
    FILE *stream;
    const char *path;
    char *destination; /* Both are NULL for standard output, a pipe or a device. */
    char *temporary;
} output_file;

/* False for a file that holds anything but `kind`, is read-only, or is one of `inputs`, a list that
 * ends with NULL. It has then told the user why. */
bool output_may_replace(const char *path, const char *kind, char *const *inputs);

/* "-" is standard output. Refuses what output_may_replace does, and a profile that is being
 * recorded. The file keeps the mode of the one it replaces, and is no more readable than any of
 * `inputs`. On failure it has told the user why. */
bool output_open(output_file *output, const char *path, const char *kind, char *const *inputs);

/* Checks every write so far and puts the file in place. On failure it has told the user why. */
bool output_commit(output_file *output);

void output_discard(output_file *output);

#endif
