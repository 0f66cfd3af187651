#include "inspect/pages.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    MOST_KEPT = 1 << 15,
    ALLOWANCE = 400 * 1000 * 1000,
    /* Costs against the allowance. Reading from a page that is in the cache costs 1. */
    COST_OF_COPY = 50,
    SCANNED_TOGETHER = 32,
    LISTED_TOGETHER = 4096
};

page_cache pages_open(const target *process) {
    return (page_cache){.process = process,
                        .pages = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                        .allowance = ALLOWANCE};
}

void pages_close(page_cache *cache) { g_hash_table_unref(cache->pages); }

void pages_forget(page_cache *cache) {
    g_hash_table_remove_all(cache->pages);
    cache->last = NULL;
}

static const char *page_numbered(page_cache *cache, uint64_t number) {
    if (cache->last && cache->last_number == number)
        return cache->last;
    void *page, *key = GSIZE_TO_POINTER(number);
    if (!g_hash_table_lookup_extended(cache->pages, key, NULL, &page)) {
        if (g_hash_table_size(cache->pages) >= MOST_KEPT)
            pages_forget(cache);
        cache->allowance -= COST_OF_COPY;
        page = g_malloc(PAGE);
        if (!target_read(cache->process, page, number * PAGE, PAGE))
            g_clear_pointer(&page, g_free);
        g_hash_table_insert(cache->pages, key, page);
    }
    cache->last_number = number;
    return cache->last = page;
}

bool pages_read(page_cache *cache, void *into, uint64_t from, size_t size) {
    for (size_t done = 0, part; done < size; done += part) {
        size_t offset = (from + done) % PAGE;
        const char *page = from >= PAGE && --cache->allowance > 0
                               ? page_numbered(cache, (from + done) / PAGE)
                               : NULL;
        if (!page) {
            memset(into, 0, size);
            return false;
        }
        part = MIN(size - done, PAGE - offset);
        memcpy((char *)into + done, page + offset, part);
    }
    return true;
}

/* An entry of /proc/PID/pagemap has a bit for "present" and one for "swapped". */
static bool is_touched(uint64_t entry) { return entry >> 62; }

bool pages_scan(const target *process, uint64_t start, uint64_t end, uint64_t *budget,
                vmd_visitor *visit, void *context) {
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE), entries[LISTED_TOGETHER];
    g_autofree uintptr_t *copy = g_malloc(SCANNED_TOGETHER * page);
    g_autofree char *path = g_strdup_printf("/proc/%d/pagemap", process->pid);
    int map = open(path, O_RDONLY | O_CLOEXEC);
    for (start -= start % page; start < end && *budget; start += LISTED_TOGETHER * page) {
        size_t count = MIN(LISTED_TOGETHER, (end - start + page - 1) / page);
        size_t size = count * sizeof *entries;
        if (pread(map, entries, size, (off_t)(start / page * sizeof *entries)) != (ssize_t)size)
            memset(entries, 0xff, size);
        *budget -= MIN(*budget, size);
        for (size_t first = 0, run; first < count && *budget; first += MAX(run, 1)) {
            for (run = 0; run < SCANNED_TOGETHER && first + run < count; run++)
                if (!is_touched(entries[first + run]))
                    break;
            uint64_t address = start + first * page;
            size_t copied = run ? target_read_some(process, copy, address, run * page) : 0;
            if (copied)
                visit(context, address, copy, copied / sizeof *copy);
            *budget -= MIN(*budget, run * page);
        }
    }
    if (map >= 0)
        close(map);
    return *budget;
}
