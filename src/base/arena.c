#include "base/arena.h"

#include <stdlib.h>

#include "base/support.h"

struct vms__mapping {
    char *start;
    size_t size;
};

/* A small thread stays small, and a large one gets huge pages, which spare it most TLB misses. */
static size_t next_mapping_size(const vms__arena *arena, size_t needed) {
    size_t size = arena->mapping_count < 5 ? (size_t)(64 << 10) << arena->mapping_count
                                           : (size_t)VMS__HUGE_PAGE;
    return vms__max(size, needed);
}

void *vms__arena_take(vms__arena *arena, size_t size) {
    if ((size_t)(arena->end - arena->next) < size) {
        struct vms__mapping mapping = {.size = next_mapping_size(arena, size)};
        if (!VMS__RESERVE(arena->mappings, arena->mapping_capacity, arena->mapping_count + 1) ||
            !(mapping.start = vms__pages_map(mapping.size)))
            return NULL;
        arena->mappings[arena->mapping_count++] = mapping;
        if (mapping.size == size)
            return mapping.start;
        arena->next = mapping.start;
        arena->end = mapping.start + mapping.size;
    }
    arena->next += size;
    return arena->next - size;
}

void vms__arena_free(vms__arena *arena) {
    for (size_t i = 0; i < arena->mapping_count; i++)
        vms__pages_unmap(arena->mappings[i].start, arena->mappings[i].size);
    free(arena->mappings);
    *arena = (vms__arena){0};
}
