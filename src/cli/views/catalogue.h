/* The table of all views, and the notes that are printed around whichever one is shown. */
#ifndef VMSCOPE_CLI_VIEWS_CATALOGUE_H
#define VMSCOPE_CLI_VIEWS_CATALOGUE_H

#include "cli/views/view.h"

/* Ends with NULL. The first is the summary. */
extern const view *const views[];

/* Prints the view with its notes and the losses, or else says how to record what it needs. */
int view_show(const view *chosen, const report *asked);

#endif
