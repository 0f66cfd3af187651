/* What table.c fills and table_print.c lays out. */
#ifndef VMSCOPE_CLI_TABLE_CELLS_H
#define VMSCOPE_CLI_TABLE_CELLS_H

#include <glib.h>
#include <stdbool.h>

#include "cli/table_column.h"

typedef struct table_heading {
    const char *name;
    column_format format;
    unsigned flags;
} table_heading;

typedef struct table_cell {
    union {
        double number;
        const char *text;
    };
    bool is_text;
    bool estimated;
    guint8 style;
} table_cell;

typedef struct table_row {
    size_t first_cell;
    size_t parts; /* The number of rows that are parts of this one. Their cells follow its own. */
    GSList *remarks;
} table_row;

struct text_table {
    GArray *headings;
    GArray *cells;
    GArray *rows; /* In the order of printing. */
    GStringChunk *texts;
    bool next_is_part;
};

static inline const table_cell *table_cell_at(const struct text_table *table, const table_row *row,
                                              size_t column) {
    return &g_array_index(table->cells, table_cell, row->first_cell + column);
}

#endif
