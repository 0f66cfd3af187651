/* Another process, seen from outside. Nothing here stops it, signals it or writes to it. */
#ifndef VMSCOPE_INSPECT_TARGET_H
#define VMSCOPE_INSPECT_TARGET_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct target_mapping {
    uint64_t start, end, offset, inode;
    bool is_readable, is_writable, is_executable, is_shared;
    const char *path; /* In the process's own mount namespace. Empty, or such as "[heap]". */
} target_mapping;

/* A program or library that the process has loaded. */
typedef struct target_module {
    const char *path;
    const target_mapping *first;
    uint64_t end; /* With its zeroed data. */
    /* target_symbols.c sets these when it first looks at the file. */
    bool is_tried;
    struct Elf *elf; /* NULL if the file is out of reach. */
    uint64_t bias;
} target_module;

typedef struct target {
    int pid;
    char *command;    /* Its arguments, joined by spaces. Any bytes. */
    GArray *mappings; /* Of target_mapping, by address. */
    GArray *modules;  /* Of target_module, with the program first. */
    char *maps_text;  /* Holds the paths. */
    char *sockets[2]; /* The tables of TCP over IPv4 and IPv6, once descriptors.c needs them. */
} target;

/* The error is G_FILE_ERROR_ACCES without permission to read the process's memory, and
 * G_FILE_ERROR_NOENT if there is no such process, or it has no memory. */
target *target_open(int pid, GError **error);
void target_close(target *process);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(target, target_close)

/* Copies until the first page that cannot be read, and gives the number of bytes. */
size_t target_read_some(const target *process, void *into, uint64_t from, size_t size);

static inline bool target_read(const target *process, void *into, uint64_t from, size_t size) {
    return target_read_some(process, into, from, size) == size;
}

const target_mapping *target_mapping_at(const target *process, uint64_t address);

/* The text of a file under /proc/PID, for g_free; or NULL. */
char *target_proc_file(int pid, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Opens a regular file as the process would see it, from its root or its working directory. Gives
 * a descriptor or -1. */
int target_open_file(const target *process, const char *path);

/* A new array of int: the descendants of `pid`, parents first, without the calling process. */
GArray *target_workers(int pid);

#endif
