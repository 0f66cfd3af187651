#include "programs.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "loader.h"

/* The caller's stack may be small. */
enum { LONGEST_PATH = 512, HEAD_SIZE = 1024 };

bool program_is_named_like_runtime(const char *path) {
    static const char stems[][8] = {"luajit", "lua", "ruby", "python"};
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

typedef union file_head {
    char text[HEAD_SIZE + 1];
    Elf64_Ehdr elf;
} file_head;

/* What cannot be read stays zero. */
static void read_head(program subject, file_head *head) {
    const char *path = locate(subject, (char[LONGEST_PATH]){""});
    int file = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
    if (file < 0)
        return;
    (void)!pread(file, head->text, HEAD_SIZE, 0);
    close(file);
}

bool program_is_runtime(program subject) {
    if (program_is_named_like_runtime(subject.file))
        return program_exists(subject);
    file_head head = {""};
    read_head(subject, &head);
    if (strncmp(head.text, "#!", 2) != 0)
        return false;
    head.text[strcspn(head.text, "\n")] = '\0';
    char *rest = head.text + 2;
    for (const char *word; (word = strsep(&rest, " \t"));)
        if (program_is_named_like_runtime(word))
            return true;
    return false;
}

const char *program_obstacle(program subject) {
    file_head head = {""};
    read_head(subject, &head);
    if (memcmp(head.elf.e_ident, ELFMAG, SELFMAG) != 0)
        return NULL;
    if (head.elf.e_ident[EI_CLASS] == ELFCLASS32)
        return "it is a 32-bit program. Use a 64-bit build of it";
    for (size_t i = 0; i < head.elf.e_phnum; i++) {
        Elf64_Phdr part;
        if (head.elf.e_phoff > HEAD_SIZE || head.elf.e_phoff + (i + 1) * sizeof part > HEAD_SIZE)
            return NULL;
        memcpy(&part, head.text + head.elf.e_phoff + i * sizeof part, sizeof part);
        if (part.p_type != PT_INTERP)
            continue;
#ifdef __GLIBC__
        if (part.p_offset < HEAD_SIZE && strstr(head.text + part.p_offset, "ld-musl"))
            return "it uses musl, and this vmscope was built for glibc. Use a glibc build of it";
#endif
        return NULL;
    }
    return "it is linked statically, so nothing can be loaded into it. Use a build that is linked "
           "dynamically";
}

const char program_hidden_lua[] =
    "its Lua is linked in statically, and exports no functions. Link it with a shared Lua or with "
    "-Wl,-E, or have it call vms_lua_attach";

/* For `vmscope run`, which starts the first program itself. */
LOADER_EXPORT const char *vmscope_loader_obstacle(const char *path, bool has_hidden_lua) {
    const char *obstacle = program_obstacle((program){path, false});
    return obstacle || !has_hidden_lua ? obstacle : program_hidden_lua;
}
