/* The running totals behind live objects: what each origin holds, and what has been freed. Nothing
 * here looks for an object. Everything needs `live->lock`. */
#ifndef VMSCOPE_RECORD_HEAP_LIVE_ACCOUNTS_H
#define VMSCOPE_RECORD_HEAP_LIVE_ACCOUNTS_H

#include "record/heap/live.h"

/* The index of a copy of `origin`, or 0 without memory. */
uint32_t vms__live_add_origin(vms__live *live, vms__origin origin);
void vms__live_orphan_origin(vms__live *live, uint32_t origin);

/* An object that is too large for its slot to hold its weight gets an origin to itself, which holds
 * the weight. */
uint32_t vms__origin_for_large_object(vms__live *live, uint32_t shared);

/* In a forked child, whose stream has none of the nodes that origins name. */
void vms__origins_inherit(vms__live *live);

uint64_t vms__live_size_of(const vms__live *live, vms__object object);
vms__weight vms__weight_of_object(const vms__live *live, vms__object object);

static inline vms__census_row vms__row_of(const vms__origin *from, vms__weight weight) {
    return (vms__census_row){from->thread, from->node,  from->line, from->place,
                             from->type,   from->flags, weight};
}

/* The origin for the buffers of the objects from `owner`, or 0 without memory. */
uint32_t vms__origin_for_parts(vms__live *live, uint32_t owner);

/* What one recorded object of this size stands for. */
static inline vms__weight vms__weight_of(uint64_t bytes, uint64_t alloc_rate) {
    if (VMS_LIKELY(bytes >= alloc_rate / 2) || !bytes)
        return (vms__weight){1 << VMS__COUNT_FRACTION_BITS, bytes};
    return (vms__weight){(alloc_rate << VMS__COUNT_FRACTION_BITS) / bytes, alloc_rate};
}

static inline vms__weight vms__weight_from(const vms__live *live, const vms__origin *origin,
                                           uint64_t bytes) {
    vms__weight weight = vms__weight_of(bytes, origin->unscaled ? 0 : live->alloc_rate);
    return (vms__weight){origin->is_part ? 0 : weight.count, weight.bytes};
}

void vms__mark_peak(vms__live *live);

/* Call it before live bytes fall. It sees only changes that have left the queue. */
static inline void vms__mark_if_at_peak(vms__live *live) {
    if (VMS_UNLIKELY(live->bytes >= live->next_peak))
        vms__mark_peak(live);
}

static inline vms__origin *vms__origin_to_change(vms__live *live, uint32_t index) {
    vms__origin *origin = &live->origins[index];
    if (origin->peak_number != live->peak.number) {
        origin->peak_number = live->peak.number;
        origin->at_peak = origin->now;
    }
    return origin;
}

static inline void vms__account_birth(vms__live *live, uint32_t index, vms__weight weight) {
    vms__origin *origin = vms__origin_to_change(live, index);
    origin->objects++;
    origin->now.count += weight.count;
    origin->now.bytes += weight.bytes;
    live->bytes += weight.bytes;
}

void vms__account_death(vms__live *live, vms__object object, vms_death death, bool counted);
void vms__account_untracked_death(vms__live *live, uint64_t bytes, vms_death death);

/* May give `object` another origin. */
void vms__account_resize(vms__live *live, vms__object *object, uint64_t bytes);

/* For an origin that holds one object. */
void vms__account_shrink(vms__live *live, uint32_t index, uint64_t bytes);

/* Gives `object` the origin `to`, and with `at_peak` does so in the figures of the peak too. */
void vms__account_transfer(vms__live *live, vms__object *object, uint32_t to, bool at_peak);

/* NULL without memory. */
vms__free_row *vms__live_add_free_row(vms__live *live, vms__free_row row);

static inline uintptr_t vms__free_subkey(vms_label type, vms__age age) {
    return (uintptr_t)type << 2 | age;
}

static inline void vms__live_count_free(vms__live *live, vms_death death, vms_label type,
                                        vms__age age, vms__weight weight) {
    uint64_t collection = death == VMS_FREED_DIRECTLY ? 0 : live->collection;
    uint64_t number = vms_map_get(&live->frees_by_key, collection + 1, vms__free_subkey(type, age));
    vms__free_row *row =
        VMS_LIKELY(number)
            ? &live->frees[number - 1]
            : vms__live_add_free_row(live, (vms__free_row){collection, type, age, 0, 0});
    if (VMS_LIKELY(row)) {
        row->count += weight.count;
        row->bytes += weight.bytes;
    }
}

#endif
