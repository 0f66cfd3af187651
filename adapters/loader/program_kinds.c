#include "program_kinds.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../src/processor/machine.h"
#include "loader.h"

/* Buffers are short, because they lie on the caller's stack, which may be small. */
enum { BLOCK_SIZE = 1024, LONGEST_LINKER = 256, LONGEST_NAMES = 2048, MOST_SEGMENTS = 20 };

#ifdef __GLIBC__
#include <gnu/lib-names.h>

/* glibc's dynamic linker has had its version in it since 2.33. Without one, it may be
 * of any age. */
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
    return found && strtol(found + strlen(label), NULL, 10) >= __GLIBC_MINOR__;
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

/* The parts of the file that say how it is linked. One that is absent is all zero. */
typedef struct segments {
    Elf64_Phdr first, linker, dynamic;
} segments;

static bool has_suspect_name(const char *names, size_t size) {
    static const char suspects[][8] = {"exec",  "spawn",   "system", "popen",  "wordexp",
                                       "fork",  "syscall", "clone",  "dlopen", "dlmopen",
                                       "dlsym", "dlvsym",  "lua",    "ruby",   "Py"};
    for (size_t i = 0; i < sizeof suspects / sizeof *suspects; i++)
        if (memmem(names, size, suspects[i], strlen(suspects[i])))
            return true;
    return false;
}

/* True for a program that needs the C library alone, and imports none of its ways to start or load
 * anything. Most of what a shell script starts is like this, and every runtime needs libm as well.
 */
static bool is_leaf(int file, const segments *parts) {
    union {
        Elf64_Dyn entries[LONGEST_NAMES / sizeof(Elf64_Dyn)];
        char names[LONGEST_NAMES];
    } block;
    size_t size = parts->dynamic.p_filesz, libraries = 0, library = 0, start = 0, length = 0;
    if (size > sizeof block ||
        pread(file, &block, size, (off_t)parts->dynamic.p_offset) != (ssize_t)size)
        return false;
    for (const Elf64_Dyn *at = block.entries; at < block.entries + size / sizeof *at; at++) {
        if (at->d_tag == DT_NEEDED)
            libraries++, library = at->d_un.d_val;
        else if (at->d_tag == DT_STRTAB)
            start = at->d_un.d_ptr - parts->first.p_vaddr;
        else if (at->d_tag == DT_STRSZ)
            length = at->d_un.d_val;
    }
    if (libraries != 1 || library >= length || length > sizeof block ||
        start >= parts->first.p_filesz ||
        pread(file, &block, length, (off_t)(parts->first.p_offset + start)) != (ssize_t)length)
        return false;
    block.names[length - 1] = '\0';
    return loader_after("libc.so.", block.names + library) &&
           !has_suspect_name(block.names, length);
}

/* PROGRAM_NATIVE stands for any 64-bit program here. */
static program_kind read_segments(int file, segments *parts) {
    struct {
        Elf64_Ehdr elf;
        Elf64_Phdr parts[MOST_SEGMENTS];
    } head;
    ssize_t size = pread(file, &head, sizeof head, 0);
    if (size < (ssize_t)sizeof head.elf || memcmp(head.elf.e_ident, ELFMAG, SELFMAG) != 0)
        return PROGRAM_UNKNOWN;
    if (head.elf.e_ident[EI_CLASS] == ELFCLASS32)
        return sizeof(void *) == 4 ? PROGRAM_UNKNOWN : PROGRAM_32_BIT;
    if (VMS__PROCESSOR_IS_KNOWN && head.elf.e_machine != VMS__ELF_MACHINE)
        return PROGRAM_FOREIGN;
    if (head.elf.e_phoff != sizeof head.elf ||
        head.elf.e_phnum > (size - sizeof head.elf) / sizeof *head.parts)
        return PROGRAM_UNKNOWN;
    for (const Elf64_Phdr *part = head.parts; part < head.parts + head.elf.e_phnum; part++) {
        if (part->p_type == PT_LOAD && !parts->first.p_type)
            parts->first = *part;
        else if (part->p_type == PT_INTERP)
            parts->linker = *part;
        else if (part->p_type == PT_DYNAMIC)
            parts->dynamic = *part;
    }
    return parts->linker.p_type ? PROGRAM_NATIVE : PROGRAM_STATIC;
}

static program_kind kind_of_file(int file) {
    segments parts = {0};
    program_kind kind = read_segments(file, &parts);
    if (kind != PROGRAM_NATIVE)
        return kind;
    char linker[LONGEST_LINKER + 1] = "";
    if (parts.linker.p_filesz > LONGEST_LINKER ||
        pread(file, linker, parts.linker.p_filesz, (off_t)parts.linker.p_offset) <= 0)
        return PROGRAM_UNKNOWN;
    kind = kind_with_linker(linker);
    return kind == PROGRAM_NATIVE && is_leaf(file, &parts) ? PROGRAM_LEAF : kind;
}

program_kind program_kind_of(program subject) {
    int file = program_open(subject);
    if (file < 0)
        return PROGRAM_UNKNOWN;
    program_kind kind = kind_of_file(file);
    close(file);
    return kind;
}

bool program_takes_loader(program_kind kind) {
    return kind != PROGRAM_OLD_GLIBC && kind != PROGRAM_FOREIGN &&
           (kind != PROGRAM_32_BIT || VMS__HAS_32_BIT_LOADER);
}

const char *program_obstacle(program_kind kind) {
    switch (kind) {
    case PROGRAM_32_BIT:
        return "it is a 32-bit program. Use a 64-bit build of it";
    case PROGRAM_FOREIGN:
        return "it is built for another processor than " VMS__PROCESSOR_NAME
               ". Run it under a vmscope that is built for its own";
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
