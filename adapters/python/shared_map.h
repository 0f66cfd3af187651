/* A vms_map for any thread that runs Python. With the global lock, it is no more than that. */
#ifndef VMSCOPE_PYTHON_SHARED_MAP_H
#define VMSCOPE_PYTHON_SHARED_MAP_H

#include "parallel.h"

#if FREE_THREADED

enum { SHARED_MAP_SHARDS = 32, SHARED_MAP_SETS = 1024, CACHE_LINE = 64 };

/* Copies of two entries that were looked up lately. Threads tend to run the same functions, and a
 * hit here writes nothing, so they do not slow each other. Written under its shard's lock. */
typedef struct {
    _Alignas(CACHE_LINE) uint64_t version; /* Odd while it changes. */
    vms_map_entry recent[2];
} shared_map_set;

typedef struct {
    _Alignas(CACHE_LINE) brief_lock lock;
    vms_map map;
} shared_map_shard;

/* All zero is an empty map. Set number N belongs to shard number N % SHARED_MAP_SHARDS. */
typedef struct {
    shared_map_shard shards[SHARED_MAP_SHARDS];
    shared_map_set sets[SHARED_MAP_SETS];
} shared_map;

static inline size_t shared_map_place(uintptr_t key, uintptr_t subkey) {
    return ((key + (subkey << 3)) * UINT64_C(0xd6e8feb86659fd93) >> 48) % SHARED_MAP_SETS;
}

uint64_t shared_map_get_slowly(shared_map *map, uintptr_t key, uintptr_t subkey);

static inline uint64_t shared_map_get(shared_map *map, uintptr_t key, uintptr_t subkey) {
    const shared_map_set *set = &map->sets[shared_map_place(key, subkey)];
    uint64_t version = __atomic_load_n(&set->version, __ATOMIC_ACQUIRE);
    for (const vms_map_entry *entry = set->recent; entry < set->recent + 2; entry++) {
        if (__atomic_load_n(&entry->key, __ATOMIC_ACQUIRE) != key ||
            __atomic_load_n(&entry->subkey, __ATOMIC_ACQUIRE) != subkey)
            continue;
        uint64_t value = __atomic_load_n(&entry->value, __ATOMIC_ACQUIRE);
        if (VMS_LIKELY(!(version & 1) &&
                       __atomic_load_n(&set->version, __ATOMIC_RELAXED) == version))
            return value;
    }
    return shared_map_get_slowly(map, key, subkey);
}

bool shared_map_put(shared_map *map, uintptr_t key, uintptr_t subkey, uint64_t value);
uint64_t shared_map_remove(shared_map *map, uintptr_t key, uintptr_t subkey);
void shared_map_visit(shared_map *map, bool (*visit)(void *context, vms_map_entry *entry),
                      void *context);
void shared_map_clear(shared_map *map);

#else

typedef vms_map shared_map;
#define shared_map_get vms_map_get
#define shared_map_put vms_map_put
#define shared_map_remove vms_map_remove
#define shared_map_visit vms_map_visit
#define shared_map_clear vms_map_clear

#endif

#endif
