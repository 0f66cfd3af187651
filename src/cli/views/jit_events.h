/* The optimiser's events, added up over call paths: what the views of the JIT share. */
#ifndef VMSCOPE_CLI_VIEWS_JIT_EVENTS_H
#define VMSCOPE_CLI_VIEWS_JIT_EVENTS_H

#include "analyze/subtotals.h"
#include "cli/views/cells.h"

enum { EVENT_COUNT, EVENT_TIME };

/* A row for each kind, place, reason and cause, the most frequent first. */
subtotals jit_events_by_place(const model *profile);

/* "3 aborts", for g_free. */
char *phrase_jit_events(const model *profile, vms_jit_kind kind, double count);

/* Names those of a set of kinds that the runtime cannot see, if there are any. */
void report_unseen_jit_events(const report *request, uint32_t kinds);

/* "12 compilations, 3 aborts", or NULL with no events. For g_free. */
char *phrase_all_jit_events(const model *profile);

/* Where a row's trouble lies, as "name (file:line)"; or NULL if that is its own place. */
char *phrase_cause(const model *profile, const subtotal *row);

#endif
