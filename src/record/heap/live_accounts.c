#include "record/heap/live_accounts.h"

#include "record/heap/census.h"

enum { MOST_ORIGINS = 1 << 24 };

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

uint32_t vms__origin_for_large_object(vms__live *live, uint32_t shared) {
    const vms__origin *like = &live->origins[shared];
    return vms__live_add_origin(live,
                                (vms__origin){like->thread, like->node, like->line, like->type, 0,
                                              like->flags, true, true, 0, 0, like->place});
}

void vms__origins_inherit(vms__live *live) {
    vms_map_clear(&live->adopted_origins);
    live->unused_origin = 0;
    for (uint32_t i = 1; i < live->origin_count; i++) {
        live->origins[i].thread = live->origins[i].node = live->origins[i].line = 0;
        live->origins[i].place = 0;
        live->origins[i].flags |= VMS__LIVE_INHERITED;
        vms__live_orphan_origin(live, i);
    }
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

void vms__account_death(vms__live *live, vms__object object, vms_death death, bool counted) {
    /* Live bytes are about to fall, so they are at a peak. */
    vms__census_if_at_peak(live);
    vms__weight weight = weight_of_object(live, object);
    if (counted)
        vms__live_count_free(live, death, live->origins[object.origin].type,
                             age_at_death(live, object, death), weight);
    account_departure(live, object.origin, weight);
}

void vms__account_untracked_death(vms__live *live, uint64_t bytes, vms_death death) {
    vms__live_count_free(live, death, live->untracked, stated_age(death), vms__weight_of(bytes, 0));
}

void vms__account_resize(vms__live *live, vms__object *object, uint64_t bytes) {
    vms__weight old = weight_of_object(live, *object);
    bool scaled = old.count != 1 << VMS__COUNT_FRACTION_BITS;
    uint64_t scaled_bytes =
        (uint64_t)((double)bytes * (double)old.count) >> VMS__COUNT_FRACTION_BITS;
    bool is_alone = object->bytes == VMS__LARGE_OBJECT;
    bool fits = !is_alone && bytes < VMS__LARGE_OBJECT && !live->alloc_rate;
    uint32_t index =
        fits || is_alone ? object->origin : vms__origin_for_large_object(live, object->origin);
    if (!index)
        return;
    vms__account_birth(live, index, (vms__weight){old.count, scaled ? scaled_bytes : bytes});
    account_departure(live, object->origin, old);
    object->origin = index;
    object->bytes = fits ? bytes : VMS__LARGE_OBJECT;
}
