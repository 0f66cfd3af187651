#include "access.h"

#include <string.h>
#include <vmscope/walks.h>

/* Each copy is a system call, and a walk reads six things for a frame. A block is within a page. */
enum { BLOCK_BYTES = 1024, BLOCKS = 61 };

static uintptr_t block_starts[BLOCKS];
static char blocks[BLOCKS][BLOCK_BYTES];

void vmj_outside_begin(void) { memset(block_starts, 0xff, sizeof block_starts); }

static const char *block_at(uintptr_t start) {
    size_t index = start / BLOCK_BYTES % BLOCKS;
    if (block_starts[index] != start && !vms_read(blocks[index], (void *)start, BLOCK_BYTES))
        memset(blocks[index], 0, BLOCK_BYTES);
    block_starts[index] = start;
    return blocks[index];
}

void vmj_outside_copy(void *to, const void *from, size_t size) {
    for (size_t done = 0; done < size;) {
        uintptr_t address = (uintptr_t)from + done;
        size_t offset = address % BLOCK_BYTES;
        size_t part = size - done < BLOCK_BYTES - offset ? size - done : BLOCK_BYTES - offset;
        memcpy((char *)to + done, block_at(address - offset) + offset, part);
        done += part;
    }
}
