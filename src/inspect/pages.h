/* The memory of another process, for readers that take a few bytes at a time or search all of it.
 */
#ifndef VMSCOPE_INSPECT_PAGES_H
#define VMSCOPE_INSPECT_PAGES_H

#include <dump/host.h>

#include "inspect/target.h"

typedef struct page_cache {
    const target *process;
    GHashTable *pages; /* By number. NULL for one that cannot be read. */
    uint64_t last_number;
    const char *last;
    /* How much more may be read. Garbage can lead a stack reader round in circles, so every read
     * fails once this is spent. */
    int64_t allowance;
} page_cache;

page_cache pages_open(const target *process);
void pages_close(page_cache *cache);

/* On failure the copy is all zero. */
bool pages_read(page_cache *cache, void *into, uint64_t from, size_t size);
void pages_forget(page_cache *cache);

/* Visits the pages from `start` to `end` that the process has touched, since reading another would
 * give it a page. Takes their bytes from `budget`, and gives false if that ran out. */
bool pages_scan(const target *process, uint64_t start, uint64_t end, uint64_t *budget,
                vmd_visitor *visit, void *context);

#endif
