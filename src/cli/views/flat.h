#ifndef VMSCOPE_CLI_VIEWS_FLAT_H
#define VMSCOPE_CLI_VIEWS_FLAT_H

#include "cli/views/view.h"

/* A row for each function, from the model's metrics or a part of each. The brief table of
 * the summary has NULL for `samples`, and no rows for functions that cost nothing themselves. */
text_table *flat_table(const report *request, const model_metric *metric, const model_metric *calls,
                       const model_metric *samples);

/* The same with no rows. */
text_table *flat_headings(const report *request, bool with_samples);

/* Says what the report's metric adds up to, and what became of the profiler's cost. For g_free. */
char *flat_caption(const report *request);

#endif
