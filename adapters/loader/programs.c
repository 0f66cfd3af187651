#include "programs.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "loader.h"

/* Buffers are short, because they lie on the caller's stack, which may be small. */
enum { LONGEST_PATH = 512, LONGEST_FIRST_LINE = 256 };

bool program_is_named_like_runtime(const char *path) {
    /* The first match is taken, so "luajit" must come before "lua". */
    static const char stems[][9] = {"luajit",   "lua",    "ruby", "python",
                                    "rakudo-m", "rakudo", "raku", "java"};
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    for (size_t i = 0; i < sizeof stems / sizeof *stems; i++) {
        size_t length = strlen(stems[i]);
        if (strncmp(name, stems[i], length) != 0)
            continue;
        const char *version = name + length + (name[length] == '-');
        return !name[length] || (*version >= '0' && *version <= '9');
    }
    return false;
}

/* The file's path, which may be in `buffer`; or NULL. */
static const char *locate(program subject, char buffer[LONGEST_PATH]) {
    if (!subject.search || strchr(subject.file, '/'))
        return access(subject.file, X_OK) == 0 ? subject.file : NULL;
    const char *folders = loader_variable("PATH");
    size_t name_size = strlen(subject.file) + 1;
    for (const char *at = folders ? folders : "/bin:/usr/bin"; *at; at += *at == ':') {
        size_t length = strcspn(at, ":");
        if (length + 1 + name_size <= LONGEST_PATH) {
            char *end = mempcpy(buffer, at, length);
            memcpy(length ? mempcpy(end, "/", 1) : end, subject.file, name_size);
            if (access(buffer, X_OK) == 0)
                return buffer;
        }
        at += length;
    }
    return NULL;
}

bool program_exists(program subject) { return locate(subject, (char[LONGEST_PATH]){""}); }

int program_open(program subject) {
    char buffer[LONGEST_PATH];
    const char *path = subject.search ? locate(subject, buffer) : subject.file;
    return path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
}

bool program_is_runtime(program subject) {
    if (program_is_named_like_runtime(subject.file))
        return program_exists(subject);
    char line[LONGEST_FIRST_LINE + 1] = "";
    int file = program_open(subject);
    if (file < 0)
        return false;
    (void)!pread(file, line, LONGEST_FIRST_LINE, 0);
    close(file);
    if (strncmp(line, "#!", 2) != 0)
        return false;
    line[strcspn(line, "\n")] = '\0';
    char *rest = line + 2;
    for (const char *word; (word = strsep(&rest, " \t"));)
        if (program_is_named_like_runtime(word))
            return true;
    return false;
}
