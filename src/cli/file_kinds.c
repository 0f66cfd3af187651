#include "cli/file_kinds.h"

#include <glib.h>
#include <sqlite3.h>
#include <string.h>
#include <zlib.h>

#include "format/chunk.h"

enum { EXAMINED_BYTES = 1 << 20 };

typedef struct file_head {
    const char *path;
    char *bytes;
    size_t size;
} file_head;

static bool is_profile(const file_head *head) {
    vms__chunk_header header;
    return head->size >= VMS__CHUNK_HEADER_SIZE &&
           vms__chunk_header_get((const uint8_t *)head->bytes, &header);
}

/* Any list of names and numbers looks like folded stacks, so the file must also show some sign of a
 * stack. */
static bool is_folded(const file_head *head) {
    return strpbrk(head->bytes, ";(<") || g_str_has_suffix(head->path, ".folded") ||
           g_str_has_suffix(head->path, ".collapsed");
}

static bool has_our_tables(const file_head *head) {
    sqlite3 *database = NULL;
    bool found = sqlite3_open_v2(head->path, &database, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK &&
                 sqlite3_exec(database, "select 1 from functions, nodes, processes, losses limit 0",
                              NULL, NULL, NULL) == SQLITE_OK;
    sqlite3_close(database);
    return found;
}

static const struct {
    const char *name;
    bool compressed;
    const char *start; /* A regular expression. */
    bool (*confirm)(const file_head *head);
} kinds[] = {
    {KIND_PROFILE, false, "", is_profile},
    {KIND_PAGE, false, "(?is)<!doctype html>.{0,2000}<title>[^<]*vmscope", NULL},
    {"pprof", true, "\\x32\\x00\\x32", NULL},
    /* An OTLP file starts with a process whose scope is vmscope, or else with its dictionary. */
    {"otlp", false,
     "(?s)\\x0a[\\x80-\\xff]*.\\x0a.*?\\x0a\\x07vmscope\\x12|\\x12.\\x0a\\x00\\x12\\x00\\x1a\\x00",
     NULL},
    {"speedscope", false, "\\{\"\\$schema\":\"https://www\\.speedscope\\.app/", NULL},
    {"callgrind", false, "# callgrind format\\n", NULL},
    {"folded", false, "(?:.+ \\d+\\n){1,20}+(?:.+ \\d+\\n|\\z)", is_folded},
    {"chrome", false, "\\{\"displayTimeUnit\":\"ns\",\"traceEvents\":", NULL},
    {"pstats", false, "\\{\\(\\x03\\x00\\x00\\x00u", NULL},
    {"sqlite", false, "SQLite format 3\\x00", has_our_tables},
};

static bool starts_with(const file_head *head, const char *pattern) {
    g_autoptr(GRegex) regex =
        g_regex_new(pattern, G_REGEX_RAW | G_REGEX_ANCHORED | G_REGEX_NEWLINE_LF, 0, NULL);
    return g_regex_match_full(regex, head->bytes, (gssize)head->size, 0, 0, NULL, NULL);
}

bool file_is_of_kind(const char *path, const char *kind) {
    /* gzopen also reads a file that is not compressed. */
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return false;
    g_autofree char *bytes = g_malloc0(EXAMINED_BYTES + 1);
    int size = gzread(file, bytes, EXAMINED_BYTES);
    bool compressed = !gzdirect(file);
    gzclose(file);
    file_head head = {path, bytes, (size_t)MAX(size, 0)};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_equal(kinds[i].name, kind))
            return compressed == kinds[i].compressed && starts_with(&head, kinds[i].start) &&
                   (!kinds[i].confirm || kinds[i].confirm(&head));
    return false;
}
