/* Objects grouped by where they were made, as --by asks: what the memory views share. */
#ifndef VMSCOPE_CLI_VIEWS_ORIGINS_H
#define VMSCOPE_CLI_VIEWS_ORIGINS_H

#include "analyze/subtotals.h"
#include "cli/views/cells.h"

enum { ORIGIN_COUNT, ORIGIN_BYTES, ORIGIN_FIRST_FREE_SUM };

subtotal *origin_row(subtotals *origins, const report *request, uint32_t function, uint32_t line,
                     const char *type);

/* The row for a census entry, or NULL if --mutable leaves it out. */
subtotal *origin_row_of_live(subtotals *origins, const report *request, const model_live *entry);

/* With --mutable on a runtime that cannot tell, says so and returns true. */
bool origins_lack_mutability(const report *request);

void columns_origin(text_table *table, const report *request);

/* The cells of a share, bytes and a count. */
void cells_objects(text_table *table, const subtotal *row, const subtotal *total);

/* Adds a row for each origin. By line, that is a row for each line, and where it has several types,
 * a part for each of the largest. `add_figures` gives the cells before those of the origin. */
void origins_fill(text_table *table, const report *request, subtotals *origins, bool shows_holders,
                  void (*add_figures)(text_table *table, const subtotal *row,
                                      const subtotal *total));

void origins_add(subtotal *to, const subtotal *from);

/* The sums of all rows. */
subtotal origins_total(const subtotals *origins);

/* "~12.5 MB in ~1,200 objects", for g_free. */
char *phrase_objects(double count, double bytes, bool estimated);

/* "census 2 (timer, at 1.50 s)", for g_free. */
char *phrase_census(const model *profile, uint32_t census);

#endif
