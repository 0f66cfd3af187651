/* What can be told of a program before it starts. A child of vfork or a signal handler may call
 * these. A `file` without a slash is looked for on PATH if `search` is set. */
#ifndef VMSCOPE_LOADER_PROGRAMS_H
#define VMSCOPE_LOADER_PROGRAMS_H

#include <stdbool.h>

typedef struct program {
    const char *file;
    bool search;
} program;

/* True for a path that ends in a name such as lua5.4, ruby or python3.13t. */
bool program_is_named_like_runtime(const char *path);

/* False for each wrong guess of a caller that searches PATH by trying to run the file. */
bool program_exists(program subject);

/* True if it is named like a runtime, or its #! line names one. */
bool program_is_runtime(program subject);

/* A descriptor for reading it, or -1. */
int program_open(program subject);

#endif
