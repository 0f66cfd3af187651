/* Tracked objects by address, in 16 bytes each, in a table that is 56 to 78% full. No lock. */
#ifndef VMSCOPE_RECORD_HEAP_OBJECT_TABLE_H
#define VMSCOPE_RECORD_HEAP_OBJECT_TABLE_H

#include "base/support.h"

/* In place of a size that does not fit. */
enum { VMS__LARGE_OBJECT = 0xffffff };

typedef struct vms__object {
    uintptr_t address; /* 0 in an empty slot. */
    uint64_t origin : 24;
    uint64_t bytes : 24;
    uint64_t birth : 16; /* The low bits of the number of the last collection before it. */
} vms__object;

/* All zero is an empty table. */
typedef struct vms__object_table {
    vms__object *slots;
    size_t capacity;
    size_t count;
} vms__object_table;

/* The first slot to try for an address. These slots keep their order when the table grows, so
 * growing reads and writes memory in sequence. */
static inline vms__object *vms__object_home(const vms__object_table *table, uintptr_t address) {
    uint64_t hash = vms__scatter(address);
    return table->slots + (vms__hash_bits(hash ^ hash >> 32, 32) * table->capacity >> 32);
}

/* The slot that holds `address`, or the empty one where it belongs. The table must have slots. */
static inline vms__object *vms__object_slot(const vms__object_table *table, uintptr_t address) {
    vms__object *slot = vms__object_home(table, address);
    while (slot->address && slot->address != address)
        if (++slot == table->slots + table->capacity)
            slot = table->slots;
    return slot;
}

static inline bool vms__object_table_is_full(const vms__object_table *table) {
    return table->count * 100 >= table->capacity * 78;
}

/* Puts every object where its address belongs, in a larger table if `grow` is set. An object whose
 * origin is 0 is left out, and one whose place is taken goes to `displaced`. False without memory,
 * and the table is then unchanged. */
bool vms__object_table_rebuild(vms__object_table *table, bool grow,
                               void (*displaced)(void *context, vms__object object), void *context);

void vms__object_table_remove(vms__object_table *table, vms__object *slot);
void vms__object_table_free(vms__object_table *table);

#endif
