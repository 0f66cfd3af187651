#include "record/heap/nursery.h"

void vms__nursery_promote(vms__live *live, unsigned index) {
    vms__newborn object = live->nursery.places[index];
    vms__nursery_vacate(&live->nursery, index);
    vms__live_enqueue(live,
                      (vms__live_change){object.address, object.bytes, object.origin, 0, true});
}

void vms__nursery_promote_all(vms__live *live) {
    for (unsigned word = 0; word < VMS__NURSERY_PLACES / 64; word++)
        while (live->nursery.taken[word])
            vms__nursery_promote(live, word * 64 + __builtin_ctzll(live->nursery.taken[word]));
}

void vms__nursery_pass_death(vms__live *live, uintptr_t address, uint64_t bytes, vms_death death,
                             bool counted) {
    unsigned index = vms__nursery_index(address);
    if (vms__nursery_may_be_at_peak(live))
        vms__live_drain(live);
    else if (live->nursery.places[index].address == address)
        vms__nursery_promote(live, index);
    vms__live_enqueue(live, (vms__live_change){address, bytes, 0, (uint16_t)death, counted});
    /* The census must be taken before any younger object is born. */
    if (vms__nursery_may_be_at_peak(live))
        vms__live_drain(live);
}
