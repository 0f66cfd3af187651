/* A file that appears whole or not at all. One may be open at a time. */
#ifndef VMSCOPE_CLI_OUTPUT_H
#define VMSCOPE_CLI_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

typedef struct output_file {
    FILE *stream;
    const char *path;
    char *destination; /* Both are NULL for standard output, a pipe or a device. */
    char *temporary;
} output_file;

/* "-" is standard output. Refuses a ring file, and a path that is one of `inputs`, a list that
 * ends with NULL. On failure it has told the user why. */
bool output_open(output_file *output, const char *path, char *const *inputs);

/* Checks every write so far and puts the file in place. On failure it has told the user why. */
bool output_commit(output_file *output);

void output_discard(output_file *output);

#endif
