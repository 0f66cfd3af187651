/* How commands open a profile: the shared filters, progress, and warnings about damage. */
#ifndef VMSCOPE_CLI_INPUT_H
#define VMSCOPE_CLI_INPUT_H

#include "read/model.h"

/* For cli_syntax.more_options. Parsing fills `input_filter`. */
extern const GOptionEntry input_filter_options[];
extern model_filter input_filter;

/* What input_load reads with. */
model_options input_options(void);

/* Loads a profile through `input_filter`. After NULL it has told the user why. */
model *input_load(const char *path);

#endif
