/* How a table is defined and filled. A row is inserted once each column has had its value. */
#ifndef VMSCOPE_TABLES_WRITER_H
#define VMSCOPE_TABLES_WRITER_H

#include <sqlite3.h>

#include "read/model.h"

typedef struct row_writer {
    const model *profile;
    sqlite3_stmt *insert;
    int column;
    bool valid_utf8; /* Other programs read the texts, so bytes that are not UTF-8 are escaped. */
    char *failure; /* The error of the first row that failed, or NULL. Later rows are not tried. */
} row_writer;

typedef struct table_definition {
    const char *name;
    const char *columns;
    void (*fill)(row_writer *out, const model *profile);
} table_definition;

/* Each list ends with a definition that has no name. */
extern const table_definition run_tables[], time_tables[], memory_tables[], optimiser_tables[],
    task_tables[], derived_tables[];

/* All of these put NULL for what is NULL, MODEL_UNKNOWN, MODEL_NONE, NAN or a line of 0. */
void put_text(row_writer *out, const char *text);
void put_number(row_writer *out, uint64_t value);
void put_id(row_writer *out, uint32_t id);
/* Both take an index into the model, and put the id that holds under every filter. */
void put_thread(row_writer *out, uint32_t thread);
void put_process(row_writer *out, uint32_t process);
void put_line(row_writer *out, uint32_t line);
void put_real(row_writer *out, double value);

/* Puts NULL unless the metric is among `measured`. */
void put_measured(row_writer *out, uint32_t measured, model_metric_id metric, uint64_t value);

#define FUNCTION_COLUMNS "function TEXT, file TEXT, line INTEGER"
void put_function(row_writer *out, uint32_t function);

#endif
