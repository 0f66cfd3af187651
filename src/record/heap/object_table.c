#include "record/heap/object_table.h"

#include "os/pages.h"

enum { OBJECTS_PER_STEP = VMS__HUGE_PAGE / sizeof(vms__object) };

static size_t larger_capacity(size_t capacity) {
    size_t step = VMS__PAGE / sizeof(vms__object);
    return (capacity * 138 / 100 / step + 1) * step;
}

bool vms__object_table_rebuild(vms__object_table *table, bool grow,
                               void (*displaced)(void *context, vms__object object),
                               void *context) {
    vms__object_table fresh = {.capacity =
                                   grow ? larger_capacity(table->capacity) : table->capacity};
    if (fresh.capacity > UINT32_MAX ||
        !(fresh.slots = vms__pages_map(fresh.capacity * sizeof(vms__object))))
        return false;
    /* The old table goes back to the kernel as it is read, so the two never both exist in full. */
    for (size_t start = 0; start < table->capacity; start += OBJECTS_PER_STEP) {
        size_t left = table->capacity - start;
        size_t count = left < OBJECTS_PER_STEP ? left : OBJECTS_PER_STEP;
        for (const vms__object *old = table->slots + start; old < table->slots + start + count;
             old++) {
            if (!old->address || !old->origin)
                continue;
            vms__object *slot = vms__object_slot(&fresh, old->address);
            if (slot->address) {
                displaced(context, *old);
                continue;
            }
            *slot = *old;
            fresh.count++;
        }
        vms__pages_unmap(table->slots + start, count * sizeof(vms__object));
    }
    *table = fresh;
    return true;
}

/* Pulls later objects back into the hole, so that no search is cut short by it. */
void vms__object_table_remove(vms__object_table *table, vms__object *slot) {
    vms__object *hole = slot;
    for (;;) {
        if (++slot == table->slots + table->capacity)
            slot = table->slots;
        if (!slot->address)
            break;
        const vms__object *home = vms__object_home(table, slot->address);
        bool stays = (home > hole) + (home <= slot) + (slot < hole) == 2;
        if (!stays) {
            *hole = *slot;
            hole = slot;
        }
    }
    hole->address = 0;
    table->count--;
}

void vms__object_table_free(vms__object_table *table) {
    vms__pages_unmap(table->slots, table->capacity * sizeof(vms__object));
    *table = (vms__object_table){0};
}
