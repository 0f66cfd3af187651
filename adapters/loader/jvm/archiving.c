#include "archiving.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file of arguments may name one of options, and that one a file of flags. */
enum { DEEPEST_FILE = 3 };

static const char *after(const char *start, const char *text) {
    return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

static const char *without(const char *start, const char *text) {
    return after(start, text) ? after(start, text) : text;
}

/* javac and other tools pass on what follows -J. A file of flags leaves out the -XX. */
static bool asks_for_archive(const char *word) {
    static const char *const options[] = {
        "-Xshare:dump",          "+DumpSharedSpaces",        "+DynamicDumpSharedSpaces",
        "ArchiveClassesAtExit=", "+AutoCreateSharedArchive", "+RecordDynamicDumpInfo",
        "AOTMode=record",        "AOTMode=create",           "AOTCacheOutput="};
    for (size_t i = 0; i < sizeof options / sizeof *options; i++)
        if (after(options[i], without("-XX:", word)))
            return true;
    return false;
}

static bool file_asks(const char *path, int depth);

static bool word_asks(const char *word, int depth) {
    word = without("-J", word);
    const char *path = after("@", word);
    path = path ? path : after("-XX:VMOptionsFile=", word);
    path = path ? path : after("-XX:Flags=", word);
    return path ? depth < DEEPEST_FILE && file_asks(path, depth + 1) : asks_for_archive(word);
}

/* Spaces separate words, except between quotes. `text` is overwritten. */
static bool text_asks(char *text, int depth) {
    for (char *at = text; *at;) {
        char *word = at, *end = at, quote = '\0';
        for (; *at && (quote || !strchr(" \t\r\n", *at)); at++)
            if (quote ? *at == quote : *at == '"' || *at == '\'')
                quote = (char)(quote ^ *at);
            else
                *end++ = *at;
        at += *at != '\0';
        *end = '\0';
        if (*word == '#')
            return false;
        if (word_asks(word, depth))
            return true;
    }
    return false;
}

static bool any_piece_asks(const char *path, char separator, int depth) {
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char *piece = NULL;
    bool asks = false;
    for (size_t size = 0; !asks && getdelim(&piece, &size, separator, file) > 0;)
        asks = separator ? text_asks(piece, depth) : word_asks(piece, depth);
    free(piece);
    fclose(file);
    return asks;
}

/* What is read from a pipe would be lost to the program. */
static bool file_asks(const char *path, int depth) {
    struct stat about;
    return stat(path, &about) == 0 && S_ISREG(about.st_mode) && any_piece_asks(path, '\n', depth);
}

bool may_write_archive(void) {
    bool asks = any_piece_asks("/proc/self/cmdline", '\0', 0);
    for (char **entry = environ; !asks && *entry; entry++) {
        if (!after("JAVA_TOOL_OPTIONS=", *entry) && !after("JDK_JAVA_OPTIONS=", *entry) &&
            !after("_JAVA_OPTIONS=", *entry))
            continue;
        char *options = strdup(strchr(*entry, '=') + 1);
        asks = options && text_asks(options, 0);
        free(options);
    }
    return asks;
}
