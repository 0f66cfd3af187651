/* For a vms_map whose values are blocks from malloc. */
#ifndef VMSCOPE_ADAPTERS_MAPS_H
#define VMSCOPE_ADAPTERS_MAPS_H

#include <stdlib.h>
#include <vmscope/map.h>

static inline bool map_free_value(void *unused, vms_map_entry *entry) {
    (void)unused;
    free((void *)(uintptr_t)entry->value);
    return true;
}

/* Frees every value, and leaves an empty map. */
static inline void map_free_all(vms_map *map) {
    vms_map_visit(map, map_free_value, NULL);
    vms_map_clear(map);
}

#endif
