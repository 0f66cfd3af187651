/* Tells which runtimes another process holds, from its symbols and never from its name. */
#ifndef VMSCOPE_INSPECT_IDENTIFY_H
#define VMSCOPE_INSPECT_IDENTIFY_H

#include "inspect/target.h"

typedef struct found_runtime {
    const char *name; /* Its folder under adapters/. */
    char abi[16];     /* Its adapter's folder, such as "3.14t". That adapter may not exist. */
    char title[64];   /* Such as "Python 3.14.7, free-threaded" */
    target_module *module;
    bool is_exported;     /* False if it is linked statically and keeps its API to itself. */
    const char *obstacle; /* NULL, or why no adapter can work with it. */
} found_runtime;

/* A new array of found_runtime, which is empty if the process holds none. */
GArray *identify_runtimes(target *process);

#endif
