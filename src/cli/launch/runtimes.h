/* All that the command knows about each runtime: how to recognise it and get an adapter into it. */
#ifndef VMSCOPE_CLI_LAUNCH_RUNTIMES_H
#define VMSCOPE_CLI_LAUNCH_RUNTIMES_H

#include <glib.h>

typedef enum injection_method {
    INJECT_REPLACE, /* The user's value moves to VMSCOPE_USER_<variable>, for the adapter to run. */
    INJECT_FIRST,
    INJECT_LAST
} injection_method;

typedef struct injection {
    const char *variable;
    const char *value; /* ROOT stands for the adapter root that has the boot script. */
    injection_method method;
    const char *separator;
} injection;

/* The patterns are regular expressions for a whole word. */
typedef struct runtime {
    const char *name;        /* Its folder under adapters/. */
    const char *boot_script; /* Under an adapter root. The injections make the runtime load it. */
    const char *executable_pattern;
    const char *evaluate_option;   /* Runs the next argument as a program. */
    const char *option_with_value; /* Takes the next argument. */
    const char *last_option;       /* Arguments after it belong to the program. */
    const char *bypass_option;     /* Matched against an option and its value, joined by "=". */
    const injection *injections;   /* Ends with a zeroed row. */
} runtime;

/* Ends with a zeroed row. */
extern const runtime runtimes[];

/* The runtime that an executable's name suggests, or NULL. */
const runtime *runtime_of(const char *path);

/* Words such as "python3 -I" by which a command, or its script's #! line, makes a runtime ignore
 * its start-up variable. For g_free; NULL if there are none. */
char *runtime_find_bypass(char *const *command);

#endif
