/* The summary's part on requests and other regions. */
#ifndef VMSCOPE_CLI_VIEWS_REGIONS_H
#define VMSCOPE_CLI_VIEWS_REGIONS_H

#include "cli/views/view.h"

/* The regions with the most time. It prints nothing where no run of one has been timed. */
void regions_print_brief(const report *request);

/* A row for each region, the one with the most time first. */
text_table *regions_table(const model *profile);

#endif
