#ifndef VMSCOPE_CLI_VIEWS_FINDINGS_H
#define VMSCOPE_CLI_VIEWS_FINDINGS_H

#include "cli/views/view.h"

/* Prints the first `limit` findings, or all for 0, and returns how many there are. */
size_t findings_print(const report *request, size_t limit, bool with_advice);

#endif
