/* Reads memory that the VM may have freed. Each read is a system call, so a reader keeps the last
 * block that it fetched. Safe in signal handlers. */
#ifndef VMH_PEEK_H
#define VMH_PEEK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PEEK_BLOCK = 1024 };

/* Start one with peeker_reset, and keep it only while the memory is not expected to change. */
typedef struct peeker {
    uintptr_t start;
    bool has_failed; /* Some read has, and gave zeroes. */
    bool
        is_direct; /* Set by a caller who knows that the memory is alive: no system call is made. */
    uint8_t block[PEEK_BLOCK];
} peeker;

static inline void peeker_reset(peeker *reader) {
    reader->start = UINTPTR_MAX;
    reader->has_failed = false;
    reader->is_direct = false;
}

void peek_bytes(peeker *reader, void *into, uintptr_t address, size_t size);

/* An unsigned number of up to eight bytes. */
uint64_t peek_number(peeker *reader, uintptr_t address, size_t size);

static inline uintptr_t peek_word(peeker *reader, uintptr_t address) {
    return peek_number(reader, address, sizeof(uintptr_t));
}

/* A number in the encoding of HotSpot's debug information. Moves `address` past it. */
uint32_t peek_packed(peeker *reader, uintptr_t *address);

#endif
