/* A growing array of records, which can be found by a key: their first fields. Texts in a key must
 * be interned, and a key must have no padding. Adding a record may move all of them. */
#ifndef VMSCOPE_READ_ROWS_H
#define VMSCOPE_READ_ROWS_H

#include <glib.h>
#include <stddef.h>
#include <stdint.h>

typedef struct row_set {
    void *data;
    uint32_t count;
    uint32_t capacity;
    uint32_t size;
    uint32_t key_size;
    /* Twice `capacity` slots. Each is 0, or an index plus one with some bits of the hash. */
    uint32_t *slots;
    uint64_t *spent; /* A total of bytes that the records count towards, or NULL. */
} row_set;

#define ROWS(type, total) ((row_set){.size = sizeof(type), .spent = (total)})
#define KEYED_ROWS(type, last_key_field, total)                                                    \
    ((row_set){.size = sizeof(type),                                                               \
               .key_size = offsetof(type, last_key_field) + sizeof(((type *)0)->last_key_field),   \
               .spent = (total)})

// NOLINTBEGIN(bugprone-macro-parentheses): `type` and `row` are parts of a declaration.
#define ROWS_EACH(type, row, set)                                                                  \
    for (type *row = (set)->data; row && row < (type *)(set)->data + (set)->count; row++)
// NOLINTEND(bugprone-macro-parentheses)

static inline void *rows_at(const row_set *set, uint32_t index) {
    return (char *)set->data + (size_t)index * set->size;
}

static inline uint32_t rows_index(const row_set *set, const void *row) {
    return (uint32_t)((size_t)((const char *)row - (const char *)set->data) / set->size);
}

/* Adds a copy of `row`, unless its key is already there. Returns the record in the set. */
void *rows_add(row_set *set, const void *row) G_GNUC_WARN_UNUSED_RESULT;
void rows_put(row_set *set, const void *row);

/* The record with the key of `row`, or NULL. */
void *rows_find(const row_set *set, const void *row);

/* A large set is not in the cache, so a loop prefetches the key that it will need this many rounds
 * later. */
enum { ROWS_AHEAD = 16 };
void rows_prefetch(const row_set *set, const void *row);

/* A stable sort. Nothing can be found or added afterwards. */
void rows_sort(row_set *set, GCompareDataFunc compare);

/* Drops all but the first `count` records of a set that has no key. */
void rows_truncate(row_set *set, uint32_t count);

/* Empties the set, and gives its records to the caller for g_free. Never NULL. */
void *rows_steal(row_set *set, uint32_t *count);

void rows_clear(row_set *set);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(row_set, rows_clear)

/* For comparison functions. */
static inline int order_of(uint64_t a, uint64_t b) { return (a > b) - (a < b); }

#endif
