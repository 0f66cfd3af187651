/* All that the command knows about each runtime: how to recognise it, and how to try it. */
#ifndef VMSCOPE_CLI_LAUNCH_RUNTIMES_H
#define VMSCOPE_CLI_LAUNCH_RUNTIMES_H

#include <glib.h>

typedef struct runtime {
    const char *name;               /* Its folder under adapters/. */
    const char *executable_pattern; /* A regular expression for the whole name. */
    const char *evaluate_option;    /* Runs the next argument as a program. */
} runtime;

/* The runtime that an executable's name suggests, or NULL. */
const runtime *runtime_of(const char *path);

#endif
