/* A comparison on standard output. */
#ifndef VMSCOPE_CLI_DIFF_PRINT_H
#define VMSCOPE_CLI_DIFF_PRINT_H

#include "analyze/diff.h"

/* Prints the significant changes, or every change with `all`, up to `limit` rows or all for 0.
 * Returns false, having printed nothing, if there is none. */
bool diff_print(const diff_result *result, bool all, size_t limit);

/* Tells on standard error what grew by more than `limit`, and returns true if nothing did. */
bool diff_print_gate(const diff_result *result, double limit);

#endif
