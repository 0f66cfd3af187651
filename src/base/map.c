/* Linear probing, at most half full. An empty entry is all zero, which vms_map_get relies on. */
#include <stdlib.h>
#include <vmscope/map.h>

#include "os/errno_guard.h"

enum { MAP_FIRST_CAPACITY = 16 };

/* The entry that holds the key, or else the empty one where it belongs. */
static vms_map_entry *map_find_slot(const vms_map *map, uintptr_t key, uintptr_t subkey) {
    for (size_t at = vms__map_hash(key, subkey);; at++) {
        vms_map_entry *entry = &map->entries[at & map->mask];
        if (!entry->key || (entry->key == key && entry->subkey == subkey))
            return entry;
    }
}

static bool map_grow(vms_map *map) {
    VMS__KEEP_ERRNO;
    size_t old_capacity = map->entries ? map->mask + 1 : 0;
    size_t capacity = old_capacity ? old_capacity * 2 : MAP_FIRST_CAPACITY;
    vms_map grown = {calloc(capacity, sizeof(vms_map_entry)), capacity - 1, map->count};
    if (!grown.entries)
        return false;
    for (size_t i = 0; i < old_capacity; i++) {
        const vms_map_entry *entry = &map->entries[i];
        if (entry->key)
            *map_find_slot(&grown, entry->key, entry->subkey) = *entry;
    }
    free(map->entries);
    *map = grown;
    return true;
}

bool vms_map_put(vms_map *map, uintptr_t key, uintptr_t subkey, uint64_t value) {
    if (!map || !key || (!map->entries && !map_grow(map)))
        return false;
    vms_map_entry *entry = map_find_slot(map, key, subkey);
    if (!entry->key) {
        if (map->count > map->mask / 2) {
            if (!map_grow(map))
                return false;
            entry = map_find_slot(map, key, subkey);
        }
        map->count++;
    }
    *entry = (vms_map_entry){key, subkey, value};
    return true;
}

uint64_t vms_map_remove(vms_map *map, uintptr_t key, uintptr_t subkey) {
    if (!map || !map->entries)
        return 0;
    vms_map_entry *found = map_find_slot(map, key, subkey);
    if (!found->key)
        return 0;
    uint64_t value = found->value;
    size_t hole = (size_t)(found - map->entries);
    for (size_t at = (hole + 1) & map->mask; map->entries[at].key; at = (at + 1) & map->mask) {
        const vms_map_entry *entry = &map->entries[at];
        size_t from_home = (at - vms__map_hash(entry->key, entry->subkey)) & map->mask;
        if (from_home >= ((at - hole) & map->mask)) {
            map->entries[hole] = *entry;
            hole = at;
        }
    }
    map->entries[hole] = (vms_map_entry){0};
    map->count--;
    return value;
}

/* Moves each entry as near to the slot of its hash as it can go now. That may open a gap in front
 * of an entry that was already passed, so the caller repeats this until nothing moves. */
static bool map_close_gaps(vms_map *map) {
    bool moved = false;
    for (vms_map_entry *entry = map->entries; entry <= map->entries + map->mask; entry++) {
        vms_map_entry *place = entry->key ? map_find_slot(map, entry->key, entry->subkey) : entry;
        if (place == entry)
            continue;
        map->count -= place->key != 0; /* Two entries were given the same key. */
        *place = *entry;
        *entry = (vms_map_entry){0};
        moved = true;
    }
    return moved;
}

void vms_map_visit(vms_map *map, bool (*visit)(void *context, vms_map_entry *entry),
                   void *context) {
    if (!map || !map->entries)
        return;
    bool has_moved = false;
    for (vms_map_entry *entry = map->entries; entry <= map->entries + map->mask; entry++) {
        vms_map_entry before = *entry;
        if (before.key && (!visit(context, entry) || !entry->key)) {
            *entry = (vms_map_entry){0};
            map->count--;
        }
        has_moved |= entry->key != before.key || entry->subkey != before.subkey;
    }
    while (has_moved)
        has_moved = map_close_gaps(map);
}

void vms_map_clear(vms_map *map) {
    VMS__KEEP_ERRNO;
    if (!map)
        return;
    free(map->entries);
    *map = (vms_map){0};
}
