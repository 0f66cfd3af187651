/* A table for the terminal. Add the columns, then the cells, row by row. Text is escaped. */
#ifndef VMSCOPE_CLI_TABLE_H
#define VMSCOPE_CLI_TABLE_H

#include <math.h>

#include "cli/table_column.h"
#include "cli/terminal.h"

/* Shown as n/a. */
#define TABLE_UNAVAILABLE NAN

typedef struct text_table text_table;

text_table *table_new(void);
void table_free(text_table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(text_table, table_free)

/* `name` is the heading, and what --sort takes. */
void table_column(text_table *table, const char *name, column_format format, unsigned flags);

void table_number(text_table *table, double value);
void table_text(text_table *table, const char *text);
void table_textf(text_table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
void table_blank(text_table *table);

/* These change the last cell. An estimate is marked with ~. */
void table_estimated(text_table *table, bool estimated);
void table_style(text_table *table, terminal_style style);

/* Makes the next cells a part of the last row: it stays under that row, and counts towards no
 * limit. */
void table_begin_part(text_table *table);

/* Adds a wrapped line under the last row. */
void table_remark(text_table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);

size_t table_rows(const text_table *table);

/* Numbers go largest first, and text from A to Z; ties keep their order. Returns false if there is
 * no such column. */
bool table_sort(text_table *table, const char *column);

/* The headings, separated by commas, for g_free. */
char *table_column_names(const text_table *table);

/* Prints the first `limit` rows, or all for 0. Returns how many it left out. */
size_t table_print(const text_table *table, FILE *out, size_t limit);

#endif
