/* A fast map from a VM's addresses to ids, for VMs whose objects have no room for one.
 *
 * A key is two words, and the first is never 0. The map has no lock: the VM must serialise all
 * calls on one map. Remove a key when its object is freed, or new code at the same address will
 * be taken for the old. */
#ifndef VMSCOPE_MAP_H
#define VMSCOPE_MAP_H

#include "base.h"

VMS_BEGIN_API

typedef struct vms_map_entry {
    uintptr_t key;
    uintptr_t subkey;
    uint64_t value;
} vms_map_entry;

/* All zero is an empty map. The fields are private. */
typedef struct vms_map {
    vms_map_entry *entries;
    size_t mask;
    size_t count;
} vms_map;

static inline size_t vms__map_hash(uintptr_t key, uintptr_t subkey) {
    return (size_t)(((key + subkey * 0x2545f491U) * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
}

/* The value of a key, or 0. `map` must not be NULL. Never allocates. */
static inline uint64_t vms_map_get(const vms_map *map, uintptr_t key, uintptr_t subkey) {
    if (VMS_UNLIKELY(!map->entries))
        return 0;
    for (size_t at = vms__map_hash(key, subkey);; at++) {
        const vms_map_entry *entry = &map->entries[at & map->mask];
        if (VMS_LIKELY(entry->key == key && entry->subkey == subkey) || !entry->key)
            return entry->value;
    }
}

/* Sets a key's value. False when there is no memory, and the map is then unchanged. */
VMS_API bool vms_map_put(vms_map *map, uintptr_t key, uintptr_t subkey, uint64_t value)
    VMS_OR(false);

/* Removes a key, and returns the value it had or 0. Never allocates. */
VMS_API uint64_t vms_map_remove(vms_map *map, uintptr_t key, uintptr_t subkey) VMS_OR(0);

/* Calls `visit` once for each entry. It may change the entry, as after a collection that moved
 * objects, and removes it by returning false. It must not call these functions on the same map,
 * not even vms_map_get. Never allocates. */
VMS_API void vms_map_visit(vms_map *map, bool (*visit)(void *context, vms_map_entry *entry),
                           void *context) VMS_OR_NOTHING;

/* Frees the entries and leaves an empty map. */
VMS_API void vms_map_clear(vms_map *map) VMS_OR_NOTHING;

VMS_END_API

#endif
