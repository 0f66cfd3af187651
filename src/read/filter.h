/* The filters that every view and export shares. They apply while a model is loaded, after the
 * profiler's cost has been taken out, so a function's figures do not depend on them. */
#ifndef VMSCOPE_READ_FILTER_H
#define VMSCOPE_READ_FILTER_H

#include <glib.h>

#include "format/pattern.h"

/* Zero keeps everything. The types are those that GOption fills in, and the caller owns the texts.
 * Loading fails with MODEL_ERROR_FILTER when a field matches nothing. */
typedef struct model_filter {
    /* A pattern for vms__function_matches. Keeps what ran inside those functions, which become the
     * outermost frames. */
    char *focus;
    char *region;  /* The same, for regions alone. */
    char *thread;  /* A thread's id as the tables show it, or a glob on its name. */
    char *process; /* A process's id as the tables show it, its pid, or a glob on its command. */
    char *census;  /* The source of the live metrics: a census's id, or a reason such as "exit". */
    /* Drops library frames. Their time and memory go to the nearest frame that stays. */
    gboolean hide_library;
} model_filter;

#endif
