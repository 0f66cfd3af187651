#include "program_kinds.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "loader.h"

/* The caller's stack may be small. */
enum { BLOCK_SIZE = 1024, LONGEST_LINKER = 256 };

#ifdef __GLIBC__
#include <gnu/lib-names.h>

/* glibc's dynamic linker has had its version in it since 2.33. Without one, it is older. */
static bool is_recent_enough(const char *linker) {
    static const char label[] = "release version 2.";
    enum { OVERLAP = sizeof label + 4 };
    int file = program_open((program){linker, false});
    if (file < 0)
        return true;
    char block[BLOCK_SIZE + 1];
    const char *found = NULL;
    for (ssize_t at = 0, size; !found && (size = pread(file, block, BLOCK_SIZE, at)) > OVERLAP;
         at += size - OVERLAP) {
        block[size] = '\0';
        found = memmem(block, size - 4, label, strlen(label));
    }
    close(file);
    return (found ? strtol(found + strlen(label), NULL, 10) : 32) >= __GLIBC_MINOR__;
}

static program_kind kind_with_linker(const char *linker) {
    if (strcmp(linker, "/lib64/" LD_SO) == 0 || strcmp(linker, "/lib/" LD_SO) == 0)
        return PROGRAM_NATIVE;
    if (strstr(linker, "ld-musl"))
        return PROGRAM_MUSL;
    return is_recent_enough(linker) ? PROGRAM_UNKNOWN : PROGRAM_OLD_GLIBC;
}
#else
static program_kind kind_with_linker(const char *linker) {
    (void)linker;
    return PROGRAM_UNKNOWN;
}
#endif

static program_kind kind_of_file(int file) {
    union {
        char bytes[BLOCK_SIZE];
        Elf64_Ehdr elf;
    } head;
    ssize_t count = pread(file, &head, sizeof head, 0);
    size_t size = count;
    if (count < (ssize_t)sizeof head.elf || memcmp(head.bytes, ELFMAG, SELFMAG) != 0)
        return PROGRAM_UNKNOWN;
    if (head.elf.e_ident[EI_CLASS] == ELFCLASS32)
        return sizeof(void *) == 4 ? PROGRAM_UNKNOWN : PROGRAM_32_BIT;
    for (size_t i = 0; i < head.elf.e_phnum; i++) {
        Elf64_Phdr part;
        if (head.elf.e_phoff > size || head.elf.e_phoff + (i + 1) * sizeof part > size)
            return PROGRAM_UNKNOWN;
        memcpy(&part, head.bytes + head.elf.e_phoff + i * sizeof part, sizeof part);
        if (part.p_type != PT_INTERP)
            continue;
        char linker[LONGEST_LINKER + 1] = "";
        if (part.p_filesz > LONGEST_LINKER)
            return PROGRAM_UNKNOWN;
        if (part.p_offset < size && part.p_offset + part.p_filesz <= size)
            memcpy(linker, head.bytes + part.p_offset, part.p_filesz);
        else if (pread(file, linker, part.p_filesz, (off_t)part.p_offset) <= 0)
            return PROGRAM_UNKNOWN;
        return kind_with_linker(linker);
    }
    return PROGRAM_STATIC;
}

program_kind program_kind_of(program subject) {
    int file = program_open(subject);
    if (file < 0)
        return PROGRAM_UNKNOWN;
    program_kind kind = kind_of_file(file);
    close(file);
    return kind;
}

const char *program_obstacle(program_kind kind) {
    switch (kind) {
    case PROGRAM_32_BIT:
        return "it is a 32-bit program. Use a 64-bit build of it";
    case PROGRAM_STATIC:
        return "it is linked statically, so nothing can be loaded into it. Use a build that is "
               "linked dynamically";
    case PROGRAM_MUSL:
        return "it uses musl, and this vmscope was built for glibc. Use a glibc build of it";
    case PROGRAM_OLD_GLIBC:
        return "it has a glibc of its own, older than vmscope's. Build vmscope against that one";
    default:
        return NULL;
    }
}

const char program_hidden_lua[] =
    "its Lua is linked in statically, and exports no functions. Link it with a shared Lua or with "
    "-Wl,-E, or have it call vms_lua_attach";

/* For `vmscope run`, when nothing came of the program that it started. */
LOADER_EXPORT const char *vmscope_loader_obstacle(const char *path, bool has_hidden_lua) {
    const char *obstacle = program_obstacle(program_kind_of((program){path, false}));
    return obstacle || !has_hidden_lua ? obstacle : program_hidden_lua;
}
