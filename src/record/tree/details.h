/* A detail is a count and an amount that belong to a node and to something more: a line, a type, a
 * lock or a reason. One thread at a time adds to a table of them, while another writes it out. */
#ifndef VMSCOPE_RECORD_TREE_DETAILS_H
#define VMSCOPE_RECORD_TREE_DETAILS_H

#include <vmscope/thread.h>

#include "base/arena.h"
#include "base/support.h"
#include "format/format.h"

enum { VMS__PAGE_DETAILS = 63 };

/* The variants of an allocation. Only the first is written to the profile. */
enum {
    VMS__VARIANT_REPLACED = 1,
    VMS__VARIANT_MUTABLE = 2,
    VMS__VARIANT_PART = 4,
    VMS__VARIANT_NATIVE = 8
};

/* Sampled allocations stand for fractions of objects, so their counts have this many extra bits. */
enum { VMS__COUNT_FRACTION_BITS = 10 };

static inline uint64_t vms__whole_objects(uint64_t count) {
    return (count + (1 << VMS__COUNT_FRACTION_BITS) / 2) >> VMS__COUNT_FRACTION_BITS;
}

typedef struct vms__detail {
    const vms__node *node;
    uint32_t line;
    uint32_t label_and_variant; /* Packed as VMS__KEY does. */
    uint32_t fn_and_kind;       /* Likewise. */
    uint32_t cause_fn;
    union {
        uint32_t cause_line; /* Of a JIT event. */
        uint32_t place;      /* Of an allocation or a wait. */
    };
    uint32_t origin; /* For allocations: the index of their vms__origin, or 0. */
    uint64_t count;
    uint64_t amount;
    uint64_t written_count;
    uint64_t written_amount;
} vms__detail;

static inline bool vms__detail_has_place(uint32_t kind) {
    return kind == VMS__DETAIL_ALLOC || kind == VMS__DETAIL_LOCK || kind == VMS__DETAIL_TASK;
}

typedef struct vms__detail_page {
    struct vms__detail_page *next;
    _Alignas(sizeof(vms__detail)) vms__detail details[VMS__PAGE_DETAILS];
} vms__detail_page;

/* All zero is an empty table. */
typedef struct vms__details {
    uintptr_t *slots; /* An entry's address, with bits of its hash in those that alignment frees. */
    uint32_t mask;
    uint32_t count; /* Published once the entry is whole. */
    vms__detail_page *first_page;
    vms__detail_page *last_page;
    vms__arena arena;
} vms__details;

/* `key` has no figures, and is not in the table yet. NULL without memory or past the limit. */
vms__detail *vms__details_add(vms__details *table, const vms__detail *key);
void vms__details_free(vms__details *table);

static inline uint32_t vms__detail_hash(const vms__detail *key) {
    uint64_t mixed = (uintptr_t)key->node + key->line * UINT64_C(0x100000001b3) +
                     (key->label_and_variant + key->fn_and_kind * 31U + key->cause_line * 961U) *
                         UINT64_C(0x2545f4914f6cdd1d);
    return (uint32_t)vms__hash_bits(mixed ^ mixed >> 29, 32);
}

/* With ==, the compiler joins fields by way of the stack, and the load then waits for the stores.
 */
static inline bool vms__same_detail(const vms__detail *a, const vms__detail *b) {
    return a->node == b->node &&
           !((a->line ^ b->line) | (a->label_and_variant ^ b->label_and_variant) |
             (a->fn_and_kind ^ b->fn_and_kind) | (a->cause_fn ^ b->cause_fn) |
             (a->cause_line ^ b->cause_line));
}

static inline uintptr_t vms__detail_tag(uint32_t hash) { return hash >> 26; }

/* The slot to try at each step of a search. A large table misses the cache, and places and nodes
 * that were made together mostly run together, so the first steps go by the number of the place,
 * or else by the node's address. An entry that finds no room there is scattered, with a stride,
 * because those slots fill in dense runs. */
static inline uintptr_t *vms__detail_slot(const vms__details *table, const vms__detail *key,
                                          uint32_t hash, uint32_t step) {
    enum { SLOTS_PER_HOME = 3, FIRST_SLOTS = 4, NEAR_STEPS = 8 };
    uint32_t home = key->place ? key->place : (uint32_t)((uintptr_t)key->node / sizeof *key->node);
    uint32_t near = home * SLOTS_PER_HOME + hash % FIRST_SLOTS;
    uint32_t at = step < NEAR_STEPS ? near + step : hash + step * (hash >> 16 | 1);
    return &table->slots[at & table->mask];
}

static inline vms__detail *vms__details_get(vms__details *table, const vms__detail *key) {
    uint32_t hash = vms__detail_hash(key);
    for (uint32_t step = 0; VMS_LIKELY(table->slots); step++) {
        uintptr_t slot = *vms__detail_slot(table, key, hash, step);
        if (!slot)
            break;
        /* The tag saves a cache miss on most entries that are only in the way. */
        uintptr_t address = slot ^ vms__detail_tag(hash);
        vms__detail *found = (vms__detail *)address;
        if (address % sizeof *found == 0 && vms__same_detail(found, key))
            return found;
    }
    /* A copy lets the caller keep its key in registers. */
    vms__detail copy = *key;
    return vms__details_add(table, &copy);
}

/* Walks the first `left` entries of a table, in the order they were added. */
typedef struct vms__detail_walk {
    vms__detail_page *const *link;
    uint32_t left;
    uint32_t index;
} vms__detail_walk;

vms__detail_walk vms__details_walk(const vms__details *table);
vms__detail *vms__details_next(vms__detail_walk *walk);

#endif
