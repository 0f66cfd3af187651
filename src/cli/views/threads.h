#ifndef VMSCOPE_CLI_VIEWS_THREADS_H
#define VMSCOPE_CLI_VIEWS_THREADS_H

#include "cli/views/view.h"

/* The label of the function with the most self cost under a thread's root, or NULL. */
const char *threads_busiest_function(const report *request, uint32_t root);

#endif
