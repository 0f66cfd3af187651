/* The newest live objects, for a host with VMS_HOST_SHORT_LIVED. Everything needs `live->lock`.
 *
 * Each address has one place here, and an object moves on to the table of live objects when another
 * takes it, or when the queue is drained. One that dies first never costs a search of that table,
 * nor a visit to its origin. A collection drains the queue, so all objects here are young. */
#ifndef VMSCOPE_RECORD_HEAP_NURSERY_H
#define VMSCOPE_RECORD_HEAP_NURSERY_H

#include "record/heap/live_accounts.h"

static inline unsigned vms__nursery_index(uintptr_t address) {
    return vms__hash_bits(address, VMS__NURSERY_BITS);
}

static inline void vms__nursery_vacate(vms__nursery *nursery, unsigned index) {
    nursery->bytes -= nursery->places[index].bytes;
    nursery->places[index].address = 0;
    nursery->taken[index / 64] &= ~(UINT64_C(1) << index % 64);
}

/* Puts the birth of the object at `index`, or of every object, in the queue. */
void vms__nursery_promote(vms__live *live, unsigned index);
void vms__nursery_promote_all(vms__live *live);

void vms__nursery_pass_death(vms__live *live, uintptr_t address, uint64_t bytes, vms_death death,
                             bool counted);

static inline void vms__nursery_birth(vms__live *live, uintptr_t address, uint64_t bytes,
                                      uint32_t origin, vms_label type) {
    vms__nursery *nursery = &live->nursery;
    unsigned index = vms__nursery_index(address);
    if (VMS_UNLIKELY(nursery->places[index].address))
        vms__nursery_promote(live, index);
    if (VMS_UNLIKELY(bytes > UINT16_MAX)) {
        vms__live_enqueue(live, (vms__live_change){address, bytes, origin, 0, true});
        return;
    }
    nursery->places[index] = (vms__newborn){address, origin, type, bytes};
    nursery->taken[index / 64] |= UINT64_C(1) << index % 64;
    nursery->bytes += bytes;
}

/* Every live object is counted in the table, the queue or the nursery, so adding up all three
 * misses no peak. */
static inline bool vms__nursery_may_be_at_peak(const vms__live *live) {
    return live->bytes + live->queued_bytes + live->nursery.bytes >= live->next_peak;
}

static inline void vms__nursery_death(vms__live *live, uintptr_t address, uint64_t bytes,
                                      vms_death death, bool counted) {
    unsigned index = vms__nursery_index(address);
    vms__newborn object = live->nursery.places[index];
    if (VMS_UNLIKELY(object.address != address || death != VMS_FREED_DIRECTLY ||
                     vms__nursery_may_be_at_peak(live))) {
        vms__nursery_pass_death(live, address, bytes, death, counted);
        return;
    }
    vms__nursery_vacate(&live->nursery, index);
    if (VMS_LIKELY(counted))
        vms__live_count_free(live, death, object.type,
                             live->has_ages ? VMS__AGE_YOUNG : VMS__AGE_UNKNOWN,
                             vms__weight_of(object.bytes, 0));
}

/* For any table, with a nursery or without. */
static inline void vms__live_death(vms__live *live, uintptr_t address, uint64_t bytes,
                                   vms_death death, bool counted) {
    if (live->nursery.in_use)
        vms__nursery_death(live, address, bytes, death, counted);
    else
        vms__live_enqueue(live, (vms__live_change){address, bytes, 0, (uint16_t)death, counted});
}

#endif
