#include <errno.h>
#include <unistd.h>

#include "export/export.h"
#include "tables/tables.h"

/* SQLite must seek, so a database for a pipe is made in a temporary file first. */
static bool write_through_temporary(const export_job *job, GError **error) {
    g_autofree char *path = NULL;
    int descriptor = g_file_open_tmp("vmscope-XXXXXX.db", &path, error);
    if (descriptor < 0)
        return false;
    bool written = tables_write(job->profile, path, error);
    unlink(path);
    char block[1 << 16];
    ssize_t size = 0;
    while (written && (size = read(descriptor, block, sizeof block)) > 0)
        fwrite(block, 1, (size_t)size, job->out);
    if (size < 0)
        g_set_error_literal(error, EXPORT_ERROR, 0, g_strerror(errno));
    close(descriptor);
    return written && size == 0;
}

static bool write_sqlite(const export_job *job, GError **error) {
    return job->path ? tables_write(job->profile, job->path, error)
                     : write_through_temporary(job, error);
}

const export_format sqlite_format = {.name = "sqlite",
                                     .summary = "a database of the tables that 'query' shows",
                                     .suffixes = {".sqlite", ".sqlite3", ".db"},
                                     .metrics = HOLDS_EVERYTHING,
                                     .binary = true,
                                     .write = write_sqlite};
