#include "shared_map.h"

#if FREE_THREADED

static shared_map_shard *lock_shard(shared_map *map, size_t place) {
    shared_map_shard *shard = &map->shards[place % SHARED_MAP_SHARDS];
    brief_lock_take(&shard->lock);
    return shard;
}

/* A reader that sees any new word (acquire) also sees that the version has changed. */
static void rewrite(shared_map_set *set, vms_map_entry first, vms_map_entry second) {
    const vms_map_entry entries[] = {first, second};
    __atomic_store_n(&set->version, set->version + 1, __ATOMIC_RELAXED);
    for (size_t i = 0; i < Py_ARRAY_LENGTH(entries); i++) {
        __atomic_store_n(&set->recent[i].key, entries[i].key, __ATOMIC_RELEASE);
        __atomic_store_n(&set->recent[i].subkey, entries[i].subkey, __ATOMIC_RELEASE);
        __atomic_store_n(&set->recent[i].value, entries[i].value, __ATOMIC_RELEASE);
    }
    __atomic_store_n(&set->version, set->version + 1, __ATOMIC_RELEASE);
}

static void drop_copy(shared_map_set *set, uintptr_t key, uintptr_t subkey) {
    for (size_t i = 0; i < Py_ARRAY_LENGTH(set->recent); i++)
        if (set->recent[i].key == key && set->recent[i].subkey == subkey)
            rewrite(set, set->recent[1 - i], (vms_map_entry){0});
}

static void drop_copies_of_shard(shared_map *map, size_t shard) {
    for (size_t place = shard; place < SHARED_MAP_SETS; place += SHARED_MAP_SHARDS)
        if (map->sets[place].recent[0].key)
            rewrite(&map->sets[place], (vms_map_entry){0}, (vms_map_entry){0});
}

uint64_t shared_map_get_slowly(shared_map *map, uintptr_t key, uintptr_t subkey) {
    size_t place = shared_map_place(key, subkey);
    shared_map_set *set = &map->sets[place];
    shared_map_shard *shard = lock_shard(map, place);
    uint64_t value = vms_map_get(&shard->map, key, subkey);
    if (value) {
        drop_copy(set, key, subkey);
        rewrite(set, (vms_map_entry){key, subkey, value}, set->recent[0]);
    }
    brief_lock_drop(&shard->lock);
    return value;
}

bool shared_map_put(shared_map *map, uintptr_t key, uintptr_t subkey, uint64_t value) {
    size_t place = shared_map_place(key, subkey);
    shared_map_shard *shard = lock_shard(map, place);
    drop_copy(&map->sets[place], key, subkey);
    bool is_put = vms_map_put(&shard->map, key, subkey, value);
    brief_lock_drop(&shard->lock);
    return is_put;
}

uint64_t shared_map_remove(shared_map *map, uintptr_t key, uintptr_t subkey) {
    size_t place = shared_map_place(key, subkey);
    shared_map_shard *shard = lock_shard(map, place);
    drop_copy(&map->sets[place], key, subkey);
    uint64_t value = vms_map_remove(&shard->map, key, subkey);
    brief_lock_drop(&shard->lock);
    return value;
}

void shared_map_visit(shared_map *map, bool (*visit)(void *context, vms_map_entry *entry),
                      void *context) {
    for (size_t i = 0; i < SHARED_MAP_SHARDS; i++) {
        shared_map_shard *shard = lock_shard(map, i);
        drop_copies_of_shard(map, i);
        vms_map_visit(&shard->map, visit, context);
        brief_lock_drop(&shard->lock);
    }
}

void shared_map_clear(shared_map *map) {
    for (size_t i = 0; i < SHARED_MAP_SHARDS; i++) {
        shared_map_shard *shard = lock_shard(map, i);
        drop_copies_of_shard(map, i);
        vms_map_clear(&shard->map);
        brief_lock_drop(&shard->lock);
    }
}

#endif
