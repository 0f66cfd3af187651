/* What the command knows about each runtime: how to recognise it, how to try it, and what it cannot
 * do with it. */
#ifndef VMSCOPE_CLI_LAUNCH_RUNTIMES_H
#define VMSCOPE_CLI_LAUNCH_RUNTIMES_H

#include <glib.h>

#define RUNTIME_LANGUAGES "Lua, LuaJIT, Ruby, Python, Raku or Java"

typedef struct known_runtime {
    const char *name; /* Its folder under adapters/. */
    /* A regular expression for the whole name, which starts with a plain letter. */
    const char *executable_pattern;
    const char *empty_program[2]; /* Arguments with which it starts and ends. */
    /* NULL, or a program to put in the place of the empty one. It prints a line for its
     * implementation, one for its version, and one for the header that an adapter needs if it knows
     * that. Releases of any age must be able to run it. */
    const char *question;
    const char *adapter_file;
    const char *no_attach, *no_dump; /* Why that command does not work, or NULL. */
} known_runtime;

/* The runtime that an executable's name suggests, or NULL. */
const known_runtime *runtime_of(const char *path);

/* `name` must be that of a runtime. */
const known_runtime *runtime_named(const char *name);

#endif
