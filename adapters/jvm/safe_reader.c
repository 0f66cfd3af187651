#include "safe_reader.h"

#include <string.h>
#include <vmscope/vmscope.h>

#include "layout.h"

void safe_read_bytes(safe_reader *reader, void *into, uintptr_t address, size_t size) {
    if (reader->is_direct) {
        memcpy(into, (const void *)address, size);
        return;
    }
    for (uint8_t *next = into; size;) {
        size_t offset = address % SAFE_READER_BLOCK;
        size_t part = size < SAFE_READER_BLOCK - offset ? size : SAFE_READER_BLOCK - offset;
        if (reader->start != address - offset) {
            reader->start = address - offset;
            if (!vms_read(reader->block, (const void *)reader->start, SAFE_READER_BLOCK)) {
                memset(reader->block, 0, SAFE_READER_BLOCK);
                reader->has_failed = true;
            }
        }
        memcpy(next, reader->block + offset, part);
        next += part;
        address += part;
        size -= part;
    }
}

uint64_t safe_read_number(safe_reader *reader, uintptr_t address, size_t size) {
    uint64_t number = 0;
    safe_read_bytes(reader, &number, address, size);
    return number;
}

/* Each byte is worth 64 times the one before, and a low one is the last. From version 20 on, no
 * byte is zero. */
uint32_t safe_read_packed(safe_reader *reader, uintptr_t *address) {
    enum { FIRST_HIGH_BYTE = 192, BITS_PER_BYTE = 6, MOST_BYTES = 5 };
    uint32_t least = layout.version >= 20, sum = 0;
    for (unsigned i = 0; i < MOST_BYTES; i++) {
        uint32_t byte = (uint32_t)safe_read_number(reader, (*address)++, 1);
        sum += (byte - least) << (BITS_PER_BYTE * i);
        if (byte < FIRST_HIGH_BYTE)
            break;
    }
    return sum;
}
