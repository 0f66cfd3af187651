/* A model as SQL tables. docs/tables.md describes them. */
#ifndef VMSCOPE_TABLES_TABLES_H
#define VMSCOPE_TABLES_TABLES_H

#include <sqlite3.h>

#include "read/model.h"

#define TABLES_ERROR (g_quark_from_static_string("vmscope-tables"))

enum { TABLES_ERROR_FAILED, TABLES_ERROR_SQL /* The statement itself is wrong. */ };

/* The names of the tables, separated by commas, for g_free. */
char *tables_names(void);

/* Runs each statement of `sql`, and calls `each` for its rows. `each` is also called once before
 * them, with `is_header` set. Only the tables that the statements name are filled. */
bool tables_query(const model *profile, const char *sql,
                  void (*each)(void *context, sqlite3_stmt *row, bool is_header), void *context,
                  GError **error);

/* Writes every table to a database at `path`, which must be missing or empty. */
bool tables_write(const model *profile, const char *path, GError **error);

#endif
