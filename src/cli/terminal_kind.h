/* Tells a terminal that understands escapes from any other output. */
#ifndef VMSCOPE_CLI_TERMINAL_KIND_H
#define VMSCOPE_CLI_TERMINAL_KIND_H

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

static inline bool terminal_is_interactive(FILE *out) {
    return isatty(fileno(out)) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

#endif
