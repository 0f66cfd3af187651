#include "perf_counters.h"

#include <string.h>

#include "jit/vm_structs.h"

/* The format is that of the hsperfdata files, which every version of jstat must be able to read. */
typedef struct counters_head {
    uint8_t identity[8];
    int32_t used, overflow;
    int64_t changed_at;
    int32_t first_entry, entry_count;
} counters_head;

typedef struct counter_entry {
    int32_t size, name, vector_length;
    uint8_t description[4];
    int32_t value;
} counter_entry;

const volatile void *perf_counter_find(const char *name) {
    const counters_head *const *slot = vm_static_address("PerfMemory", "_prologue");
    const counters_head *head = slot ? *slot : NULL;
    if (!head)
        return NULL;
    const char *at = (const char *)head + head->first_entry;
    for (int32_t i = 0; i < head->entry_count; i++) {
        const counter_entry *entry = (const void *)at;
        if (strcmp(at + entry->name, name) == 0)
            return at + entry->value;
        at += entry->size;
    }
    return NULL;
}
