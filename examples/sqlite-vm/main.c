/* Runs a file of SQL on an in-memory database:  vmscope run -- sqlite_vm script.sql */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probes.h"

static void print_row(sqlite3_stmt *statement) {
    for (int i = 0, count = sqlite3_column_count(statement); i < count; i++) {
        const unsigned char *text = sqlite3_column_text(statement, i);
        printf("%s%c", text ? (const char *)text : "NULL", i + 1 < count ? '\t' : '\n');
    }
}

static int run_script(sqlite3 *db, const char *path, const char *script) {
    unsigned line = 1;
    for (const char *at = script, *counted = script; *(at += strspn(at, " \t\r\n"));) {
        for (; counted < at; counted++)
            line += *counted == '\n';
        sqlite3_stmt *statement;
        int status = profiled_prepare(db, at, &statement, &at);
        if (statement)
            status = profiled_run(statement, path, line, print_row);
        sqlite3_finalize(statement);
        if (status != SQLITE_OK && status != SQLITE_DONE) {
            fprintf(stderr, "%s:%u: %s\n", path, line, sqlite3_errmsg(db));
            return 1;
        }
    }
    return 0;
}

int main(int argc, char **argv) {
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    if (!file) {
        fputs("usage: sqlite_vm SCRIPT.sql, with a file that can be read\n", stderr);
        return 2;
    }
    char *script = NULL;
    size_t capacity = 0;
    bool has_text = getdelim(&script, &capacity, '\0', file) > 0;
    fclose(file);

    profiler_start();
    sqlite3 *db;
    sqlite3_open(":memory:", &db);
    int status = has_text ? run_script(db, argv[1], script) : 0;
    profiler_stop();
    sqlite3_close(db);
    free(script);
    return status;
}
