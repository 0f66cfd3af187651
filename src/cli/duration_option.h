/* Lengths of time, as options give them. */
#ifndef VMSCOPE_CLI_DURATION_OPTION_H
#define VMSCOPE_CLI_DURATION_OPTION_H

#include <stdbool.h>
#include <stdint.h>

/* Reads a time such as "1.5s", and is false for any other text. A bare number is in seconds. */
bool duration_parse(const char *text, uint64_t *ns);

/* The same for an option, which may be NULL. After false it has told the user why. */
bool duration_option(const char *option, const char *text, uint64_t *ns);

#endif
