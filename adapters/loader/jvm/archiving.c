#include "archiving.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "given_options.h"

/* A file of options may name a file of flags, and nothing nests deeper. */
enum { DEEPEST_FILE = 2 };

static const char *after(const char *start, const char *text) {
    return strncmp(text, start, strlen(start)) == 0 ? text + strlen(start) : NULL;
}

/* A file of flags leaves out the -XX. */
static bool asks_for_archive(const char *word) {
    static const char *const options[] = {
        "-Xshare:dump",          "+DumpSharedSpaces",        "+DynamicDumpSharedSpaces",
        "ArchiveClassesAtExit=", "+AutoCreateSharedArchive", "+RecordDynamicDumpInfo",
        "AOTMode=record",        "AOTMode=create",           "AOTCacheOutput="};
    const char *flag = after("-XX:", word);
    for (size_t i = 0; i < sizeof options / sizeof *options; i++)
        if (after(options[i], flag ? flag : word))
            return true;
    return false;
}

static bool file_asks(const char *path, int depth);

static bool word_asks(const char *word, int depth) {
    const char *path = after("-XX:VMOptionsFile=", word);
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

/* What is read from a pipe would be lost to the JVM. */
static bool file_asks(const char *path, int depth) {
    struct stat about;
    FILE *file = stat(path, &about) == 0 && S_ISREG(about.st_mode) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    char *line = NULL;
    bool asks = false;
    for (size_t size = 0; !asks && getline(&line, &size, file) > 0;)
        asks = text_asks(line, depth);
    free(line);
    fclose(file);
    return asks;
}

static bool option_asks(const char *option) { return word_asks(option, 0); }

bool may_write_archive(void) {
    bool asks = any_given_option(option_asks);
    for (char **entry = environ; !asks && *entry; entry++) {
        const char *value = after("_JAVA_OPTIONS=", *entry);
        value = value ? value : after("JAVA_TOOL_OPTIONS=", *entry);
        char *options = value ? strdup(value) : NULL;
        asks = options && text_asks(options, 0);
        free(options);
    }
    return asks;
}
