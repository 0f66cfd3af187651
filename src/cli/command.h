/* What every subcommand shares: its row in the table, option parsing, and errors. */
#ifndef VMSCOPE_CLI_COMMAND_H
#define VMSCOPE_CLI_COMMAND_H

#include <glib.h>
#include <stdbool.h>

enum { EXIT_BAD_INPUT = 1, EXIT_USAGE = 2 };

typedef struct cli_command {
    const char *name;
    const char *usage; /* What follows the name, such as "FILE -o OUT". */
    const char *summary;
    /* `arguments` ends with NULL and starts with the command's name. Returns the exit status. */
    int (*run)(char **arguments);
} cli_command;

typedef struct cli_syntax {
    /* Use G_OPTION_ARG_FILENAME for all text: G_OPTION_ARG_STRING fails on accents in the C locale.
     */
    const GOptionEntry *options;
    const GOptionEntry *more_options; /* Such as the shared filters. May be NULL. */
    int min_operands;
    int max_operands;   /* -1 for any number. */
    bool options_first; /* The first operand ends the options. */
    const char *epilogue;
} cli_syntax;

int cli_dispatch(const cli_command *command, char **arguments);

/* Returns the operands, for g_strfreev. Exits after --help, and on wrong usage. */
char **cli_parse(char **arguments, const cli_syntax *syntax);

/* Each writes one line on standard error, with control characters escaped. */
void cli_warn(const char *format, ...) G_GNUC_PRINTF(1, 2);
int cli_fail(const char *format, ...) G_GNUC_PRINTF(1, 2);        /* Returns EXIT_BAD_INPUT. */
int cli_usage_error(const char *format, ...) G_GNUC_PRINTF(1, 2); /* Returns EXIT_USAGE. */

#endif
