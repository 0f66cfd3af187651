/* The running totals behind live objects: what each origin holds, and what has been freed. Nothing
 * here looks for an object. Everything needs `live->lock`. */
#ifndef VMSCOPE_RECORD_HEAP_LIVE_ACCOUNTS_H
#define VMSCOPE_RECORD_HEAP_LIVE_ACCOUNTS_H

#include "record/heap/live.h"

/* The index of a copy of `origin`, or 0 without memory. */
uint32_t vms__live_add_origin(vms__live *live, vms__origin origin);
void vms__live_orphan_origin(vms__live *live, uint32_t origin);

/* An object whose slot cannot give its weight gets an origin to itself, which then holds it. */
uint32_t vms__origin_for_large_object(vms__live *live, uint32_t shared);

/* In a forked child, whose stream has none of the nodes that origins name. */
void vms__origins_inherit(vms__live *live);

uint64_t vms__live_size_of(const vms__live *live, vms__object object);

/* What one recorded object of this size stands for. */
typedef struct vms__weight {
    uint64_t count; /* With VMS__COUNT_FRACTION_BITS. */
    uint64_t bytes;
} vms__weight;

static inline vms__weight vms__weight_of(uint64_t bytes, uint64_t alloc_rate) {
    if (VMS_LIKELY(bytes >= alloc_rate / 2) || !bytes)
        return (vms__weight){1 << VMS__COUNT_FRACTION_BITS, bytes};
    return (vms__weight){(alloc_rate << VMS__COUNT_FRACTION_BITS) / bytes, alloc_rate};
}

static inline void vms__account_birth(vms__live *live, uint32_t index, vms__weight weight) {
    vms__origin *origin = &live->origins[index];
    origin->objects++;
    origin->count += weight.count;
    origin->bytes += weight.bytes;
    live->bytes += weight.bytes;
}

void vms__account_death(vms__live *live, vms__object object, vms_death death, bool counted);
void vms__account_untracked_death(vms__live *live, uint64_t bytes, vms_death death);

/* May give `object` another origin. */
void vms__account_resize(vms__live *live, vms__object *object, uint64_t bytes);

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
