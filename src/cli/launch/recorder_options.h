/* The options of vmscope/options.h as options of `vmscope run`. */
#ifndef VMSCOPE_CLI_LAUNCH_RECORDER_OPTIONS_H
#define VMSCOPE_CLI_LAUNCH_RECORDER_OPTIONS_H

#include <glib.h>
#include <stdbool.h>

typedef struct recorder_option {
    const char *name;
    const char *placeholder; /* NULL for a switch. FILE is made absolute. */
    const char *help;        /* NULL for one that is set by recorder_option_set alone. */
    const char *separator;   /* Joins repeats. With NULL, the last one holds. */
} recorder_option;

/* Ends with a zeroed row. */
extern const recorder_option recorder_options[];

/* For cli_syntax. The functions below see what parsing found. */
const GOptionEntry *recorder_options_entries(void);

void recorder_option_set(const char *name, const char *value);

/* The value as the recorder takes it, for g_free; or NULL if the option was not given. */
char *recorder_option_value(const char *name);

/* After false it has told the user what is wrong. */
bool recorder_options_check(void);

#endif
