/* The lines that the `jit` view begins with: what is wrong, if anything stands out. */
#ifndef VMSCOPE_CLI_VIEWS_JIT_TROUBLE_H
#define VMSCOPE_CLI_VIEWS_JIT_TROUBLE_H

#include "cli/views/view.h"

void jit_print_trouble(const report *request, double compiling_ns);

#endif
