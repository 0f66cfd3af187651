/* The tables of `top`. */
#ifndef VMSCOPE_CLI_TOP_PANES_H
#define VMSCOPE_CLI_TOP_PANES_H

#include "cli/views/view.h"

enum { MOST_SORTS = 4, PANE_COUNT = 6 };

typedef struct pane {
    char key; /* The key that shows this pane alone. */
    const char *title;
    text_table *(*table)(const report *request);
    const char *sorts[MOST_SORTS]; /* The columns that the key for sorting goes through. */
    bool is_in_overview;
} pane;

extern const pane panes[PANE_COUNT];

#endif
