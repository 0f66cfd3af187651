/* vmscope's probes on SQLite's bytecode engine, with each statement as a function. */
#ifndef SQLITE_VM_PROBES_H
#define SQLITE_VM_PROBES_H

#include <sqlite3.h>

/* Call these before SQLite is first used, and before it is torn down. */
void profiler_start(void);
void profiler_stop(void);

/* Compile and run one statement, which starts at `line` of `file`. */
int profiled_prepare(sqlite3 *db, const char *sql, sqlite3_stmt **statement, const char **rest);
int profiled_run(sqlite3_stmt *statement, const char *file, unsigned line,
                 void (*on_row)(sqlite3_stmt *statement));

#endif
