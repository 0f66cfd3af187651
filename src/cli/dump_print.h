/* Shows a snapshot to a person, or to a program. */
#ifndef VMSCOPE_CLI_DUMP_PRINT_H
#define VMSCOPE_CLI_DUMP_PRINT_H

#include <jansson.h>
#include <stdio.h>

#include "inspect/snapshot.h"

void dump_print(FILE *out, const snapshot *taken, const char *runtimes);
json_t *dump_json(const snapshot *taken, const char *runtimes);

#endif
