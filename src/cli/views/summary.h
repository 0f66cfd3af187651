/* The sections of the summary. summary.c has their order, and each prints nothing if it has nothing
 * to say. One with a table opens with an empty line. */
#ifndef VMSCOPE_CLI_VIEWS_SUMMARY_H
#define VMSCOPE_CLI_VIEWS_SUMMARY_H

#include "cli/views/view.h"

/* A line among the facts under the tables. */
#define summary_fact(request, label, ...)                                                          \
    terminal_paragraph((request)->out, STYLE_PLAIN, label ": ", __VA_ARGS__)

/* summary_code.c. These need `request->steady`. */
void summary_own_code(const report *request);
void summary_all_code(const report *request);
void summary_startup(const report *request);

/* The rows of the first of those, for the request's metric or a part of it. */
text_table *summary_own_table(const report *request, const model_metric *metric);

/* summary_facts.c */
void summary_whole(const report *request);
void summary_states(const report *request);
void summary_memory(const report *request);
void summary_runtime(const report *request);

#endif
