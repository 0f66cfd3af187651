#include "record/heap/live.h"

#include <stdlib.h>

#include "base/shared.h"
#include "base/support.h"
#include "record/heap/census.h"
#include "record/heap/live_accounts.h"
#include "record/heap/nursery.h"
#include "record/heap/presence.h"

enum { OLDEST_AGE = 1 << 14 };

static void change_presence(vms__live *live, uintptr_t address, int change) {
    if (live->is_sampled)
        vms__presence_change(address, change);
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

static inline void add_object(vms__live *live, uintptr_t address, uint32_t index, uint64_t bytes,
                              vms__weight weight) {
    if (VMS_UNLIKELY(vms__object_table_is_full(&live->objects)) &&
        !vms__object_table_rebuild(&live->objects, true, forget_displaced, live))
        index = 0;
    if (VMS_UNLIKELY(bytes >= VMS__LARGE_OBJECT) && index)
        index = vms__origin_for_large_object(live, index);
    if (VMS_UNLIKELY(!index)) {
        live->lost_objects++;
        return;
    }
    put_object(live, (vms__object){address, index, vms__min(bytes, VMS__LARGE_OBJECT),
                                   (uint16_t)live->collection});
    vms__account_birth(live, index, weight);
}

static void apply_birth(vms__live *live, const vms__live_change *birth) {
    live->queued_bytes -= birth->bytes;
    add_object(live, birth->address, birth->origin, birth->bytes,
               vms__weight_from(live, &live->origins[birth->origin], birth->bytes));
}

void vms__live_add_weighed(vms__live *live, uintptr_t address, uint32_t origin,
                           vms__weight weight) {
    vms__live_drain(live);
    if (live->open)
        add_object(live, address, origin, VMS__LARGE_OBJECT, weight);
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

void vms__live_cut(vms__live *live, uintptr_t start, uintptr_t from, uintptr_t to) {
    const vms__object *found = vms__live_find(live, start);
    if (!found || found->bytes != VMS__LARGE_OBJECT)
        return;
    vms__object mapping = *found;
    vms__mark_if_at_peak(live);
    vms__weight whole = live->origins[mapping.origin].now;
    uintptr_t end = start + whole.bytes;
    bool has_head = from > start, has_tail = to < end;
    if (!has_head && !has_tail) {
        vms__live_apply(live, &(vms__live_change){start, 0, 0, VMS_FREED_DIRECTLY, true});
        return;
    }
    vms__account_shrink(live, mapping.origin, has_head ? from - start : end - to);
    if (!has_head)
        vms__live_move(live, start, to);
    else if (has_tail)
        vms__live_add_weighed(live, to, mapping.origin, (vms__weight){whole.count, end - to});
}

static bool is_alike(const vms__origin *a, const vms__origin *b) {
    return a->thread == b->thread && a->node == b->node && a->place == b->place &&
           a->type == b->type && a->is_native == b->is_native;
}

void vms__live_amend(vms__live *live, uintptr_t address, uint32_t from, uint32_t to,
                     uint64_t peak_number) {
    for (uint32_t at = live->queue_end; at-- != live->queue_start;) {
        vms__live_change *change = &live->queue[at % VMS__LIVE_QUEUE];
        if (change->address != address)
            continue;
        if (change->origin != from)
            break;
        change->origin = to;
        return;
    }
    vms__object *object = (vms__object *)vms__live_find(live, address);
    if (object && is_alike(&live->origins[object->origin], &live->origins[from]))
        vms__account_transfer(live, object, to, live->peak.number > peak_number);
}

static bool holds_vm_object(const vms__live *live, const vms__object *slot) {
    return slot->address && !live->origins[slot->origin].is_native;
}

void vms__live_claim(vms__live *live, size_t (*parts_of)(void *, uintptr_t, uintptr_t *),
                     void *context) {
    vms__live_drain(live);
    for (size_t i = 0; i < live->objects.capacity; i++) {
        const vms__object *owner = &live->objects.slots[i];
        uintptr_t parts[VMS_MOST_PARTS];
        size_t count = holds_vm_object(live, owner) ? parts_of(context, owner->address, parts) : 0;
        for (count = vms__min(count, VMS_MOST_PARTS); count--;) {
            vms__object *part = vms__object_slot(&live->objects, parts[count]);
            if (!part->address || live->origins[part->origin].type != live->unclaimed)
                continue;
            uint32_t origin = vms__origin_for_parts(live, owner->origin);
            if (origin)
                vms__account_transfer(live, part, origin, false);
        }
    }
}

/* Forgets every object. After objects have moved, the table must be rebuilt, and without memory for
 * that it is of no use. */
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
        uintptr_t address =
            holds_vm_object(live, slot) ? visit(context, slot->address) : slot->address;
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
        size_t bytes = holds_vm_object(live, slot) ? size_of(context, slot->address) : 0;
        if (bytes && bytes != slot->bytes)
            vms__account_resize(live, slot, bytes);
    }
    vms__mark_if_at_peak(live);
}

void vms__live_begin_collection(vms__live *live) {
    vms__live_drain(live);
    VMS__BUMP(live->collection, 1);
    if (live->collection % OLDEST_AGE)
        return;
    /* An object's `birth` has only 16 bits. Old ones are moved forward before they can wrap round
     * and look recent. */
    for (size_t i = 0; i < live->objects.capacity; i++)
        if ((uint16_t)(live->collection - live->objects.slots[i].birth) > OLDEST_AGE)
            live->objects.slots[i].birth = (uint16_t)(live->collection - OLDEST_AGE);
}

void vms__live_inherit(vms__live *live) {
    vms__live_drain(live);
    vms__census_discard(live);
    live->next_peak = 0;
    live->peak = (vms__peak){.number = live->peak.number + 1};
    vms__origins_inherit(live);
}

bool vms__live_open(vms__live *live, uint64_t alloc_rate, uint32_t host_flags) {
    live->alloc_rate = alloc_rate;
    live->has_ages = !(host_flags & VMS_HOST_NO_AGES);
    live->nursery.in_use = (host_flags & VMS_HOST_SHORT_LIVED) && !alloc_rate;
    live->untracked = vms_label_intern("(untracked)");
    live->unclaimed = UINT32_MAX;
    live->is_sampled = alloc_rate;
    if (alloc_rate)
        vms__presence_clear();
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
    vms_map_clear(&live->adopted_origins);
    free(live->origins);
    *live = (vms__live){0};
}
