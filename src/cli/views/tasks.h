/* The summary's part on tasks. */
#ifndef VMSCOPE_CLI_VIEWS_TASKS_H
#define VMSCOPE_CLI_VIEWS_TASKS_H

#include "cli/views/view.h"

/* The user's own lines that await the most. It prints nothing where there are none. */
void tasks_print_brief(const report *request);

#endif
