#include "record/heap/live_accounts.h"

enum { MOST_ORIGINS = 1 << 24 };

uint32_t vms__live_add_origin(vms__live *live, vms__origin origin) {
    uint32_t index = live->unused_origin;
    if (index) {
        live->unused_origin = live->origins[index].link;
    } else {
        index = (uint32_t)vms__max(live->origin_count, 1);
        if (index == MOST_ORIGINS || !VMS__RESERVE(live->origins, live->origin_capacity, index + 1))
            return 0;
        live->origin_count = index + 1;
    }
    live->origins[index] = origin;
    return index;
}

/* An origin that is empty now may have held something at the peak. */
static void release_origin(vms__live *live, uint32_t index) {
    vms__origin *origin = &live->origins[index];
    bool is_held = origin->peak_number == live->peak.number &&
                   (origin->at_peak.count || origin->at_peak.bytes);
    uint32_t *list = is_held ? &live->peak.held_origin : &live->unused_origin;
    origin->link = *list;
    *list = index;
}

void vms__live_orphan_origin(vms__live *live, uint32_t index) {
    for (uint32_t parts; index; index = parts) {
        live->origins[index].orphan = true;
        if (live->origins[index].objects)
            return;
        parts = live->origins[index].link;
        release_origin(live, index);
    }
}

/* Marking a peak empties the nursery. So with a nursery, the heap must grow by more than a byte
 * before the next peak. */
void vms__mark_peak(vms__live *live) {
    enum { LARGEST_STEP = 4096 };
    vms__peak *peak = &live->peak;
    live->next_peak =
        live->bytes + 1 + (live->nursery.in_use ? vms__min(live->bytes / 1024, LARGEST_STEP) : 0);
    peak->number++;
    peak->bytes = live->bytes;
    peak->time_ns = vms_now_ns();
    for (uint32_t index; (index = peak->held_origin);) {
        peak->held_origin = live->origins[index].link;
        release_origin(live, index);
    }
}

uint64_t vms__live_size_of(const vms__live *live, vms__object object) {
    return object.bytes == VMS__LARGE_OBJECT ? live->origins[object.origin].now.bytes
                                             : object.bytes;
}

vms__weight vms__weight_of_object(const vms__live *live, vms__object object) {
    const vms__origin *origin = &live->origins[object.origin];
    return VMS_UNLIKELY(object.bytes == VMS__LARGE_OBJECT)
               ? origin->now
               : vms__weight_from(live, origin, object.bytes);
}

static vms__origin empty_origin_like(const vms__origin *like) {
    return (vms__origin){.thread = like->thread,
                         .node = like->node,
                         .line = like->line,
                         .place = like->place,
                         .type = like->type,
                         .flags = like->flags,
                         .is_part = like->is_part,
                         .is_native = like->is_native};
}

uint32_t vms__origin_for_large_object(vms__live *live, uint32_t shared) {
    vms__origin own = empty_origin_like(&live->origins[shared]);
    own.unscaled = own.orphan = true;
    return vms__live_add_origin(live, own);
}

uint32_t vms__origin_for_parts(vms__live *live, uint32_t owner) {
    if (!live->origins[owner].link) {
        vms__origin parts = empty_origin_like(&live->origins[owner]);
        parts.is_part = parts.is_native = true;
        uint32_t index = vms__live_add_origin(live, parts);
        live->origins[owner].link = index;
    }
    return live->origins[owner].link;
}

void vms__origins_inherit(vms__live *live) {
    vms_map_clear(&live->adopted_origins);
    live->unused_origin = 0;
    for (uint32_t i = 1; i < live->origin_count; i++) {
        live->origins[i].thread = live->origins[i].node = live->origins[i].line = 0;
        live->origins[i].place = live->origins[i].link = 0;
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
    vms__origin *origin = vms__origin_to_change(live, index);
    origin->now.count -= weight.count;
    origin->now.bytes -= weight.bytes;
    live->bytes -= weight.bytes;
    if (VMS_UNLIKELY(origin->orphan & !--origin->objects))
        vms__live_orphan_origin(live, index);
}

void vms__account_death(vms__live *live, vms__object object, vms_death death, bool counted) {
    vms__mark_if_at_peak(live);
    vms__weight weight = vms__weight_of_object(live, object);
    if (counted)
        vms__live_count_free(live, death, live->origins[object.origin].type,
                             age_at_death(live, object, death), weight);
    account_departure(live, object.origin, weight);
}

void vms__account_untracked_death(vms__live *live, uint64_t bytes, vms_death death) {
    vms__live_count_free(live, death, live->untracked, stated_age(death), vms__weight_of(bytes, 0));
}

void vms__account_resize(vms__live *live, vms__object *object, uint64_t bytes) {
    vms__weight old = vms__weight_of_object(live, *object);
    bool scaled = old.count > 1 << VMS__COUNT_FRACTION_BITS;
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

void vms__account_shrink(vms__live *live, uint32_t index, uint64_t bytes) {
    vms__origin *origin = vms__origin_to_change(live, index);
    live->bytes -= origin->now.bytes - bytes;
    origin->now.bytes = bytes;
}

void vms__account_transfer(vms__live *live, vms__object *object, uint32_t to, bool at_peak) {
    vms__weight old = vms__weight_of_object(live, *object);
    bool is_alone = object->bytes == VMS__LARGE_OBJECT;
    if (is_alone && !(to = vms__origin_for_large_object(live, to)))
        return;
    vms__weight new = is_alone ? (vms__weight){live->origins[to].is_part ? 0 : old.count, old.bytes}
                               : vms__weight_from(live, &live->origins[to], object->bytes);
    vms__account_birth(live, to, new);
    vms__weight *lost = &vms__origin_to_change(live, object->origin)->at_peak;
    if (at_peak && lost->bytes >= old.bytes && lost->count >= old.count) {
        /* An update may have written this peak already. */
        live->peak.written_number = live->peak.written_bytes = 0;
        vms__weight *gained = &live->origins[to].at_peak;
        *lost = (vms__weight){lost->count - old.count, lost->bytes - old.bytes};
        *gained = (vms__weight){gained->count + new.count, gained->bytes + new.bytes};
    }
    account_departure(live, object->origin, old);
    object->origin = to;
}
