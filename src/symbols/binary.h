/* Names the addresses of one program or library, from its symbols and debug information. */
#ifndef VMSCOPE_SYMBOLS_BINARY_H
#define VMSCOPE_SYMBOLS_BINARY_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct binary binary;

/* NULL unless `path` is an ELF file with that build id. A file with none matches a size of 0. */
binary *binary_open(const char *path, const uint8_t *build_id, size_t build_id_size);

/* Decides whether elfutils may download debug information, which changes the environment. Call it
 * before a second thread opens a binary. */
void binary_choose_servers(void);
binary *binary_open_any_build(const char *path);
bool binary_has_build_id(const binary *file, const uint8_t *build_id, size_t build_id_size);

void binary_close(binary *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(binary, binary_close)

typedef struct source_frame {
    char *name;
    char *file; /* NULL without debug information, and the lines are then 0. */
    uint32_t defined_at;
    uint32_t line;
} source_frame;

/* A new array of source_frame: the function at `address`, and then those inlined into it. It is
 * empty where the file does not say. */
GArray *binary_frames_at(binary *file, uint64_t address);

#endif
