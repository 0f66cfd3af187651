#include "record/heap/live.h"

#include <stdlib.h>

#include "base/shared.h"
#include "base/support.h"
#include "os/pages.h"
#include "record/heap/census.h"
#include "record/heap/live_accounts.h"
#include "record/heap/nursery.h"

enum { OLDEST_AGE = 1 << 14 };

/* A count that has reached its top stays there, and only makes more frees take the lock. */
static void change_presence(vms__live *live, uintptr_t address, int change) {
    if (live->presence && VMS__PEEK(*vms__presence_of(live, address)) != UINT8_MAX)
        VMS__BUMP(*vms__presence_of(live, address), change);
}

static void forget_object(vms__live *live, vms__object object, vms_death death, bool counted) {
    vms__account_death(live, object, death, counted);
    change_presence(live, object.address, -1);
}

/* The VM did not report the death of whatever had this address before. */
static void forget_displaced(void *live, vms__object object) {
    forget_object(live, object, VMS_FREED_DIRECTLY, true);
}

static void put_object(vms__live *live, vms__object object) {
    vms__object *slot = vms__object_slot(&live->objects, object.address);
    if (VMS_UNLIKELY(slot->address))
        forget_displaced(live, *slot);
    else
        live->objects.count++;
    *slot = object;
    change_presence(live, object.address, +1);
}

static void apply_birth(vms__live *live, const vms__live_change *birth) {
    uint32_t index = birth->origin;
    live->queued_bytes -= birth->bytes;
    if (VMS_UNLIKELY(vms__object_table_is_full(&live->objects)) &&
        !vms__object_table_rebuild(&live->objects, true, forget_displaced, live))
        index = 0;
    if (VMS_UNLIKELY(birth->bytes >= VMS__LARGE_OBJECT) && index)
        index = vms__origin_for_large_object(live, index);
    if (VMS_UNLIKELY(!index)) {
        live->lost_objects++;
        return;
    }
    put_object(live, (vms__object){birth->address, index, vms__min(birth->bytes, VMS__LARGE_OBJECT),
                                   (uint16_t)live->collection});
    bool unscaled = live->origins[birth->origin].unscaled;
    vms__account_birth(live, index, vms__weight_of(birth->bytes, unscaled ? 0 : live->alloc_rate));
}

void vms__live_apply(vms__live *live, const vms__live_change *change) {
    if (change->origin) {
        apply_birth(live, change);
        return;
    }
    vms__object *slot = vms__object_slot(&live->objects, change->address);
    if (VMS_LIKELY(slot->address)) {
        forget_object(live, *slot, change->death, change->counted);
        vms__object_table_remove(&live->objects, slot);
    } else if (change->bytes && change->counted && !live->alloc_rate) {
        vms__account_untracked_death(live, change->bytes, change->death);
    }
}

void vms__live_drain(vms__live *live) {
    if (live->nursery.in_use)
        vms__nursery_promote_all(live);
    while (live->queue_start != live->queue_end)
        vms__live_apply(live, &live->queue[live->queue_start++ % VMS__LIVE_QUEUE]);
}

void vms__live_add_now(vms__live *live, vms__live_change birth) {
    vms__live_enqueue(live, birth);
    vms__live_drain(live);
}

const vms__object *vms__live_find(vms__live *live, uintptr_t address) {
    vms__live_drain(live);
    const vms__object *slot = live->open ? vms__object_slot(&live->objects, address) : NULL;
    return slot && slot->address ? slot : NULL;
}

void vms__live_move(vms__live *live, uintptr_t from, uintptr_t to) {
    vms__object *slot = (vms__object *)vms__live_find(live, from);
    if (!slot || !to)
        return;
    vms__object object = *slot;
    vms__object_table_remove(&live->objects, slot);
    change_presence(live, from, -1);
    object.address = to;
    put_object(live, object);
}

/* A table whose objects are out of place is of no use, and cannot be put right without memory. */
static void abandon_objects(vms__live *live) {
    for (size_t i = 0; i < live->objects.capacity; i++) {
        vms__object *slot = &live->objects.slots[i];
        if (slot->address && slot->origin) {
            forget_object(live, *slot, VMS_FREED_DIRECTLY, false);
            live->lost_objects++;
        }
        slot->address = 0;
    }
    live->objects.count = 0;
}

void vms__live_visit(vms__live *live, uintptr_t (*visit)(void *context, uintptr_t address),
                     void *context, bool count_deaths) {
    vms__live_drain(live);
    bool changed = false;
    for (size_t i = 0; i < live->objects.capacity; i++) {
        vms__object *slot = &live->objects.slots[i];
        uintptr_t address = slot->address ? visit(context, slot->address) : 0;
        if (address == slot->address)
            continue;
        changed = true;
        if (address) {
            change_presence(live, slot->address, -1);
            change_presence(live, address, +1);
            slot->address = address;
        } else {
            forget_object(live, *slot, VMS_FREED_BY_COLLECTOR, count_deaths);
            slot->origin = 0;
        }
    }
    if (changed && !vms__object_table_rebuild(&live->objects, false, forget_displaced, live))
        abandon_objects(live);
}

void vms__live_measure(vms__live *live, size_t (*size_of)(void *context, uintptr_t address),
                       void *context) {
    vms__live_drain(live);
    for (size_t i = 0; i < live->objects.capacity; i++) {
        vms__object *slot = &live->objects.slots[i];
        size_t bytes = slot->address ? size_of(context, slot->address) : 0;
        if (bytes && bytes != slot->bytes)
            vms__account_resize(live, slot, bytes);
    }
    vms__census_if_at_peak(live);
}

void vms__live_begin_collection(vms__live *live) {
    vms__live_drain(live);
    VMS__BUMP(live->collection, 1);
    if (live->collection % OLDEST_AGE)
        return;
    /* A birth has 16 bits, so it is brought forward before it can wrap and look recent. */
    for (size_t i = 0; i < live->objects.capacity; i++)
        if ((uint16_t)(live->collection - live->objects.slots[i].birth) > OLDEST_AGE)
            live->objects.slots[i].birth = (uint16_t)(live->collection - OLDEST_AGE);
}

void vms__live_inherit(vms__live *live) {
    vms__live_drain(live);
    vms__census_discard(live);
    live->next_peak = 0;
    vms__origins_inherit(live);
}

bool vms__live_open(vms__live *live, uint64_t alloc_rate, uint32_t host_flags) {
    live->alloc_rate = alloc_rate;
    live->has_ages = !(host_flags & VMS_HOST_NO_AGES);
    live->nursery.in_use = (host_flags & VMS_HOST_SHORT_LIVED) && !alloc_rate;
    live->untracked = vms_label_intern("(untracked)");
    if (alloc_rate && !(live->presence = vms__pages_map(1 << VMS__PRESENCE_BITS)))
        return false;
    live->open = vms__object_table_rebuild(&live->objects, true, NULL, NULL);
    return live->open;
}

void vms__live_close(vms__live *live) {
    live->open = live->nursery.in_use = false;
    live->queue_start = live->queue_end;
    vms__object_table_free(&live->objects);
}

void vms__live_free(vms__live *live) {
    vms__live_close(live);
    vms__census_discard(live);
    vms__pages_unmap(live->presence, 1 << VMS__PRESENCE_BITS);
    vms_map_clear(&live->adopted_origins);
    free(live->origins);
    *live = (vms__live){0};
}
