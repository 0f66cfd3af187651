#include "read/rows.h"

#include <string.h>

/* The seed is an address, which differs between runs, so a file cannot choose keys that collide. */
static uint64_t hash_key(const row_set *set, const void *row) {
    uint64_t hash = (uintptr_t)set->slots;
    for (uint32_t at = 0; at < set->key_size; at += sizeof(uint32_t)) {
        uint32_t word;
        memcpy(&word, (const char *)row + at, sizeof word);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
    }
    return hash;
}

static uint32_t slot_mask(const row_set *set) { return 2 * set->capacity - 1; }

/* What a slot holds for a record: its index plus one, and in the bits that no index needs, more of
 * its hash. Records lie far apart in memory, so it pays to pass over most wrong ones without
 * reading them. */
static uint32_t slot_value(const row_set *set, uint64_t hash, uint32_t index) {
    return ((uint32_t)(hash >> 32) & ~slot_mask(set)) | (index + 1);
}

static void *row_in(const row_set *set, uint32_t slot) {
    return rows_at(set, (slot & slot_mask(set)) - 1);
}

/* With a NULL `row`, the first empty slot. */
static uint32_t *slot_for(const row_set *set, uint64_t hash, const void *row) {
    uint32_t mask = slot_mask(set), tag = slot_value(set, hash, 0) & ~mask;
    for (uint64_t at = hash;; at++) {
        uint32_t *slot = &set->slots[at & mask];
        if (!*slot ||
            (row && (*slot & ~mask) == tag && memcmp(row_in(set, *slot), row, set->key_size) == 0))
            return slot;
    }
}

void rows_prefetch(const row_set *set, const void *row) {
    if (set->slots)
        __builtin_prefetch(&set->slots[hash_key(set, row) & slot_mask(set)]);
}

static void grow(row_set *set) {
    set->capacity = set->capacity ? 2 * set->capacity : 2;
    set->data = g_realloc_n(set->data, set->capacity, set->size);
    if (!set->key_size)
        return;
    g_free(set->slots);
    set->slots = g_new0(uint32_t, 2 * (size_t)set->capacity);
    for (uint32_t i = 0; i < set->count; i++) {
        if (i + ROWS_AHEAD < set->count)
            rows_prefetch(set, rows_at(set, i + ROWS_AHEAD));
        uint64_t hash = hash_key(set, rows_at(set, i));
        *slot_for(set, hash, NULL) = slot_value(set, hash, i);
    }
}

void *rows_add(row_set *set, const void *row) {
    if (set->count == set->capacity)
        grow(set);
    if (set->key_size) {
        uint64_t hash = hash_key(set, row);
        uint32_t *slot = slot_for(set, hash, row);
        if (*slot)
            return row_in(set, *slot);
        *slot = slot_value(set, hash, set->count);
    }
    if (set->spent)
        *set->spent += set->size;
    return memcpy(rows_at(set, set->count++), row, set->size);
}

void rows_put(row_set *set, const void *row) { G_GNUC_UNUSED void *added = rows_add(set, row); }

void *rows_find(const row_set *set, const void *row) {
    uint32_t found = set->count ? *slot_for(set, hash_key(set, row), row) : 0;
    return found ? row_in(set, found) : NULL;
}

void rows_sort(row_set *set, GCompareDataFunc compare) {
    g_autoptr(GArray) sorted = g_array_new(FALSE, FALSE, set->size);
    g_array_append_vals(sorted, set->data, set->count);
    g_array_sort_with_data(sorted, compare, NULL);
    if (set->count)
        memcpy(set->data, sorted->data, (size_t)set->count * set->size);
    g_clear_pointer(&set->slots, g_free);
}

void rows_truncate(row_set *set, uint32_t count) {
    if (set->spent)
        *set->spent -= (uint64_t)(set->count - count) * set->size;
    set->count = count;
}

void *rows_steal(row_set *set, uint32_t *count) {
    *count = set->count;
    void *data = g_realloc_n(g_steal_pointer(&set->data), MAX(set->count, 1), set->size);
    rows_clear(set);
    return data;
}

void rows_clear(row_set *set) {
    if (set->spent)
        *set->spent -= (uint64_t)set->count * set->size;
    g_clear_pointer(&set->data, g_free);
    g_clear_pointer(&set->slots, g_free);
    set->count = set->capacity = 0;
}
