#ifndef VMSCOPE_CLI_VIEWS_FLAT_H
#define VMSCOPE_CLI_VIEWS_FLAT_H

#include "cli/views/view.h"

/* A row for each function. */
text_table *flat_table(const report *request);

/* Says what the report's metric adds up to, and what became of the profiler's cost. For g_free. */
char *flat_caption(const report *request);

#endif
