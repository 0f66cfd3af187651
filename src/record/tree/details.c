#include "record/tree/details.h"

#include "base/shared.h"

_Static_assert(sizeof(vms__detail) == 64, "a slot has six spare bits for its tag");

enum { MOST_DETAILS = 1 << 23 };

static void place_detail(vms__details *table, vms__detail *detail) {
    uint32_t hash = vms__detail_hash(detail), step = 0;
    while (*vms__detail_slot(table, detail, hash, step))
        step++;
    *vms__detail_slot(table, detail, hash, step) = (uintptr_t)detail | vms__detail_tag(hash);
}

static size_t detail_slots_size(const vms__details *table) {
    return table->slots ? ((size_t)table->mask + 1) * sizeof *table->slots : 0;
}

static bool grow_detail_slots(vms__details *table) {
    size_t old_size = detail_slots_size(table);
    size_t size = old_size ? old_size * 2 : VMS__PAGE;
    uintptr_t *slots = vms__pages_map(size);
    if (!slots)
        return false;
    vms__pages_unmap(table->slots, old_size);
    table->slots = slots;
    table->mask = (uint32_t)(size / sizeof *slots - 1);
    vms__detail_walk walk = vms__details_walk(table);
    for (vms__detail *detail; (detail = vms__details_next(&walk));)
        place_detail(table, detail);
    return true;
}

vms__detail *vms__details_add(vms__details *table, const vms__detail *key) {
    /* Each collision costs a cache miss, so the slots stay less than a third full. */
    if (table->count >= MOST_DETAILS ||
        (table->count * 3 >= table->mask && !grow_detail_slots(table)))
        return NULL;
    uint32_t index = table->count % VMS__PAGE_DETAILS;
    if (index == 0) {
        vms__detail_page *page = vms__arena_take(&table->arena, VMS__PAGE);
        if (!page)
            return NULL;
        *(table->last_page ? &table->last_page->next : &table->first_page) = page;
        table->last_page = page;
    }
    vms__detail *detail = &table->last_page->details[index];
    *detail = *key;
    place_detail(table, detail);
    VMS__PUBLISH(table->count, table->count + 1);
    return detail;
}

void vms__details_free(vms__details *table) {
    vms__pages_unmap(table->slots, detail_slots_size(table));
    vms__arena_free(&table->arena);
    *table = (vms__details){0};
}

vms__detail_walk vms__details_walk(const vms__details *table) {
    return (vms__detail_walk){&table->first_page, VMS__ACQUIRE(table->count), 0};
}

vms__detail *vms__details_next(vms__detail_walk *walk) {
    if (!walk->left)
        return NULL;
    walk->left--;
    if (walk->index == VMS__PAGE_DETAILS) {
        walk->link = &(*walk->link)->next;
        walk->index = 0;
    }
    return &(*walk->link)->details[walk->index++];
}
