#include "tables/tables.h"

#include <string.h>

#include "tables/writer.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

static GPtrArray *all_tables(void) {
    const table_definition *lists[] = {run_tables,       time_tables, memory_tables,
                                       optimiser_tables, task_tables, derived_tables};
    GPtrArray *tables = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (const table_definition *table = lists[i]; table->name; table++)
            g_ptr_array_add(tables, (void *)table);
    return tables;
}

char *tables_names(void) {
    g_autoptr(GPtrArray) tables = all_tables();
    GString *names = g_string_new(NULL);
    for (guint i = 0; i < tables->len; i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "",
                               ((const table_definition *)tables->pdata[i])->name);
    return g_string_free(names, FALSE);
}

static bool fail(sqlite3 *database, GError **error) {
    g_set_error_literal(error, TABLES_ERROR, TABLES_ERROR_FAILED, sqlite3_errmsg(database));
    return false;
}

static bool execute(sqlite3 *database, const char *sql, GError **error) {
    return sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK || fail(database, error);
}

static bool fill_table(sqlite3 *database, const table_definition *table, row_writer out,
                       GError **error) {
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql, "INSERT INTO %s VALUES (?", table->name);
    for (const char *comma = table->columns; (comma = strchr(comma + 1, ','));)
        g_string_append(sql, ", ?");
    g_string_append_c(sql, ')');
    if (sqlite3_prepare_v2(database, sql->str, -1, &out.insert, NULL) != SQLITE_OK)
        return fail(database, error);
    table->fill(&out, out.profile);
    sqlite3_finalize(out.insert);
    if (!out.failure)
        return true;
    g_set_error_literal(error, TABLES_ERROR, TABLES_ERROR_FAILED, out.failure);
    g_free(out.failure);
    return false;
}

/* Whether a statement may use a table. SQL cannot read a table without spelling out its name. */
static bool mentions(const char *sql, const char *name) {
    g_autofree char *word = g_strdup_printf("\\b%s\\b", name);
    return g_regex_match_simple(word, sql, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* Without `sql`, fills every table, for other programs to read. */
static bool create_tables(sqlite3 *database, const model *profile, const char *sql,
                          GError **error) {
    if (!execute(database, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN", error))
        return false;
    g_autoptr(GPtrArray) tables = all_tables();
    row_writer out = {.profile = profile, .valid_utf8 = !sql};
    for (guint i = 0; i < tables->len; i++) {
        const table_definition *table = tables->pdata[i];
        g_autofree char *create =
            g_strdup_printf("CREATE TABLE %s (%s)", table->name, table->columns);
        if (!execute(database, create, error))
            return false;
        if ((!sql || mentions(sql, table->name)) && !fill_table(database, table, out, error))
            return false;
    }
    return execute(database, "COMMIT", error);
}

static bool reject_sql(sqlite3 *database, GError **error) {
    const char *why = sqlite3_errmsg(database);
    g_autofree char *names = g_str_has_prefix(why, "no such table") ? tables_names() : NULL;
    g_set_error(error, TABLES_ERROR, TABLES_ERROR_SQL, "bad SQL: %s%s%s", why,
                names ? "; the tables are " : "", names ? names : "");
    return false;
}

bool tables_query(const model *profile, const char *sql,
                  void (*each)(void *context, sqlite3_stmt *row, bool is_header), void *context,
                  GError **error) {
    /* A database with no name stays in memory until it is large, and then spills to disk. */
    g_autoptr(sqlite3) database = NULL;
    if (sqlite3_open("", &database) != SQLITE_OK)
        return fail(database, error);
    if (!execute(database, "PRAGMA cache_size = -131072", error) ||
        !create_tables(database, profile, sql, error))
        return false;

    while (*sql) {
        g_autoptr(sqlite3_stmt) statement = NULL;
        if (sqlite3_prepare_v2(database, sql, -1, &statement, &sql) != SQLITE_OK)
            return reject_sql(database, error);
        if (!statement)
            continue;
        if (sqlite3_column_count(statement))
            each(context, statement, true);
        int status;
        while ((status = sqlite3_step(statement)) == SQLITE_ROW)
            each(context, statement, false);
        if (status != SQLITE_DONE)
            return fail(database, error);
    }
    return true;
}

bool tables_write(const model *profile, const char *path, GError **error) {
    g_autoptr(sqlite3) database = NULL;
    if (sqlite3_open(path, &database) != SQLITE_OK)
        return fail(database, error);
    return create_tables(database, profile, NULL, error);
}
