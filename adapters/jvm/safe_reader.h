/* Reads memory that the VM may have freed. Each read is a system call, so a reader keeps the last
 * block that it fetched. Safe in signal handlers. */
#ifndef VMH_SAFE_READER_H
#define VMH_SAFE_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SAFE_READER_BLOCK = 1024 };

/* Start one with safe_reader_reset, and keep it only while the memory is not expected to change. */
typedef struct safe_reader {
    uintptr_t start;
    bool has_failed; /* Some read has failed, and gave zeroes. */
    /* Set by a caller who knows that the memory is alive. No system call is then made. */
    bool is_direct;
    uint8_t block[SAFE_READER_BLOCK];
} safe_reader;

static inline void safe_reader_reset(safe_reader *reader) {
    reader->start = UINTPTR_MAX;
    reader->has_failed = false;
    reader->is_direct = false;
}

void safe_read_bytes(safe_reader *reader, void *into, uintptr_t address, size_t size);

/* An unsigned number of up to eight bytes. */
uint64_t safe_read_number(safe_reader *reader, uintptr_t address, size_t size);

static inline uintptr_t safe_read_word(safe_reader *reader, uintptr_t address) {
    return safe_read_number(reader, address, sizeof(uintptr_t));
}

/* A number in the encoding of HotSpot's debug information. Moves `address` past it. */
uint32_t safe_read_packed(safe_reader *reader, uintptr_t *address);

#endif
