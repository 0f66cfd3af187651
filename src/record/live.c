#include "record/live.h"

#include <stdlib.h>

#include "os/pages.h"
#include "record/census.h"
#include "record/nursery.h"
#include "record/shared.h"
#include "record/support.h"

enum { MOST_ORIGINS = 1 << 24, OLDEST_AGE = 1 << 14 };

uint32_t vms__live_add_origin(vms__live *live, vms__origin origin) {
    uint32_t index = live->unused_origin;
    if (index) {
        live->unused_origin = live->origins[index].node;
    } else {
        index = (uint32_t)vms__max(live->origin_count, 1);
        if (index == MOST_ORIGINS || !VMS__RESERVE(live->origins, live->origin_capacity, index + 1))
            return 0;
        live->origin_count = index + 1;
    }
    live->origins[index] = origin;
    return index;
}

void vms__live_orphan_origin(vms__live *live, uint32_t origin) {
    live->origins[origin].orphan = true;
    if (live->origins[origin].objects)
        return;
    live->origins[origin].node = live->unused_origin;
    live->unused_origin = origin;
}

uint64_t vms__live_size_of(const vms__live *live, vms__object object) {
    return object.bytes == VMS__LARGE_OBJECT ? live->origins[object.origin].bytes : object.bytes;
}

static vms__weight weight_of_object(const vms__live *live, vms__object object) {
    const vms__origin *origin = &live->origins[object.origin];
    if (VMS_UNLIKELY(object.bytes == VMS__LARGE_OBJECT))
        return (vms__weight){origin->count, origin->bytes};
    return vms__weight_of(object.bytes, origin->unscaled ? 0 : live->alloc_rate);
}

/* A count that has reached its top stays there, and only makes more frees take the lock. */
static void change_presence(vms__live *live, uintptr_t address, int change) {
    if (live->presence && VMS__PEEK(*vms__presence_of(live, address)) != UINT8_MAX)
        VMS__BUMP(*vms__presence_of(live, address), change);
}

vms__free_row *vms__live_add_free_row(vms__live *live, vms__free_row row) {
    size_t number = live->free_count + 1;
    if (!VMS__RESERVE(live->frees, live->free_capacity, number) ||
        !vms_map_put(&live->frees_by_key, row.collection + 1, vms__free_subkey(row.type, row.age),
                     number)) {
        live->lost_frees++;
        return NULL;
    }
    live->frees[live->free_count++] = row;
    return &live->frees[number - 1];
}

static vms__age stated_age(vms_death death) {
    return death >= VMS_FREED_YOUNG && death <= VMS_FREED_OLD
               ? (vms__age)(VMS__AGE_YOUNG + death - VMS_FREED_YOUNG)
               : VMS__AGE_UNKNOWN;
}

static vms__age age_at_death(const vms__live *live, vms__object object, vms_death death) {
    if (death >= VMS_FREED_YOUNG || !live->has_ages)
        return stated_age(death);
    unsigned collections = (uint16_t)(live->collection - object.birth);
    unsigned survived = collections - (collections && death == VMS_FREED_BY_COLLECTOR);
    return (vms__age)(VMS__AGE_YOUNG + vms__min(survived, 2));
}

static void account_departure(vms__live *live, uint32_t index, vms__weight weight) {
    vms__origin *origin = &live->origins[index];
    origin->count -= weight.count;
    origin->bytes -= weight.bytes;
    live->bytes -= weight.bytes;
    if (VMS_UNLIKELY(origin->orphan & !--origin->objects))
        vms__live_orphan_origin(live, index);
}

static void account_death(vms__live *live, vms__object object, vms_death death, bool counted) {
    /* Live bytes are about to fall, so they are at a peak. */
    if (VMS_UNLIKELY(live->bytes >= live->next_peak))
        vms__census_take(live, VMS__CENSUS_PEAK);
    vms__weight weight = weight_of_object(live, object);
    if (counted)
        vms__live_count_free(live, death, live->origins[object.origin].type,
                             age_at_death(live, object, death), weight);
    account_departure(live, object.origin, weight);
    change_presence(live, object.address, -1);
}

/* The VM did not report the death of whatever had this address before. */
static void account_displaced(void *live, vms__object object) {
    account_death(live, object, VMS_FREED_DIRECTLY, true);
}

static void put_object(vms__live *live, vms__object object) {
    vms__object *slot = vms__object_slot(&live->objects, object.address);
    if (VMS_UNLIKELY(slot->address))
        account_displaced(live, *slot);
    else
        live->objects.count++;
    *slot = object;
    change_presence(live, object.address, +1);
}

/* An object whose slot cannot give its weight gets an origin to itself, which then holds it. */
static uint32_t origin_for_large_object(vms__live *live, uint32_t shared) {
    const vms__origin *like = &live->origins[shared];
    return vms__live_add_origin(live, (vms__origin){like->thread, like->node, like->line,
                                                    like->type, 0, like->flags, true, true, 0, 0});
}

static void account_birth(vms__live *live, uint32_t index, vms__weight weight) {
    vms__origin *origin = &live->origins[index];
    origin->objects++;
    origin->count += weight.count;
    origin->bytes += weight.bytes;
    live->bytes += weight.bytes;
}

static void apply_birth(vms__live *live, const vms__live_change *birth) {
    uint32_t index = birth->origin;
    if (live->nursery.in_use)
        live->nursery.queued_bytes -= birth->bytes;
    if (VMS_UNLIKELY(vms__object_table_is_full(&live->objects)) &&
        !vms__object_table_rebuild(&live->objects, true, account_displaced, live))
        index = 0;
    vms__weight weight =
        vms__weight_of(birth->bytes, live->origins[birth->origin].unscaled ? 0 : live->alloc_rate);
    uint64_t bytes = birth->bytes;
    if (VMS_UNLIKELY(bytes >= VMS__LARGE_OBJECT) && index) {
        index = origin_for_large_object(live, index);
        bytes = VMS__LARGE_OBJECT;
    }
    if (VMS_UNLIKELY(!index)) {
        live->lost_objects++;
        return;
    }
    put_object(live, (vms__object){birth->address, index, bytes, (uint16_t)live->collection});
    account_birth(live, index, weight);
}

void vms__live_apply(vms__live *live, const vms__live_change *change) {
    if (change->origin) {
        apply_birth(live, change);
        return;
    }
    vms__object *slot = vms__object_slot(&live->objects, change->address);
    if (VMS_LIKELY(slot->address)) {
        account_death(live, *slot, change->death, change->counted);
        vms__object_table_remove(&live->objects, slot);
    } else if (change->bytes && change->counted && !live->alloc_rate) {
        vms__live_count_free(live, change->death, live->untracked, stated_age(change->death),
                             vms__weight_of(change->bytes, 0));
    }
}

void vms__live_drain(vms__live *live) {
    if (live->nursery.in_use)
        vms__nursery_promote_all(live);
    while (live->queue_start != live->queue_end)
        vms__live_apply(live, &live->queue[live->queue_start++ % VMS__LIVE_QUEUE]);
}

void vms__live_add_sampled(vms__live *live, vms__live_change birth) {
    live->nursery.queued_bytes += birth.bytes;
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
            account_death(live, *slot, VMS_FREED_DIRECTLY, false);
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
            account_death(live, *slot, VMS_FREED_BY_COLLECTOR, count_deaths);
            slot->origin = 0;
        }
    }
    if (changed && !vms__object_table_rebuild(&live->objects, false, account_displaced, live))
        abandon_objects(live);
}

static void resize_object(vms__live *live, vms__object *object, uint64_t bytes) {
    vms__weight old = weight_of_object(live, *object);
    bool scaled = old.count != 1 << VMS__COUNT_FRACTION_BITS;
    uint64_t scaled_bytes =
        (uint64_t)((double)bytes * (double)old.count) >> VMS__COUNT_FRACTION_BITS;
    bool is_alone = object->bytes == VMS__LARGE_OBJECT;
    bool fits = !is_alone && bytes < VMS__LARGE_OBJECT && !live->alloc_rate;
    uint32_t index =
        fits || is_alone ? object->origin : origin_for_large_object(live, object->origin);
    if (!index)
        return;
    account_birth(live, index, (vms__weight){old.count, scaled ? scaled_bytes : bytes});
    account_departure(live, object->origin, old);
    object->origin = index;
    object->bytes = fits ? bytes : VMS__LARGE_OBJECT;
}

void vms__live_measure(vms__live *live, size_t (*size_of)(void *context, uintptr_t address),
                       void *context) {
    vms__live_drain(live);
    for (size_t i = 0; i < live->objects.capacity; i++) {
        vms__object *slot = &live->objects.slots[i];
        size_t bytes = slot->address ? size_of(context, slot->address) : 0;
        if (bytes && bytes != slot->bytes)
            resize_object(live, slot, bytes);
    }
    if (live->bytes >= live->next_peak)
        vms__census_take(live, VMS__CENSUS_PEAK);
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
    vms_map_clear(&live->adopted_origins);
    live->next_peak = 0;
    live->unused_origin = 0;
    for (uint32_t i = 1; i < live->origin_count; i++) {
        live->origins[i].thread = live->origins[i].node = live->origins[i].line = 0;
        live->origins[i].flags |= VMS__LIVE_INHERITED;
        vms__live_orphan_origin(live, i);
    }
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
