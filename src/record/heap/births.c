#include "record/heap/births.h"

#include "record/heap/nursery.h"
#include "record/tree/frames.h"

/* When a provisional object of this size or more gets its type, a peak that it was part of is
 * corrected too. */
enum { SMALLEST_AMENDED_IN_PEAK = 64 << 10 };

/* Needs the table's lock. 0 without memory. */
static inline uint32_t origin_of(vms_thread *thread, vms__detail *detail) {
    if (VMS_LIKELY(detail->origin))
        return detail->origin;
    uint32_t variant = VMS__KEY_TIER(detail->label_and_variant);
    vms__origin origin = {.thread = thread->id,
                          .node = vms__own_id(thread, vms__node_id(detail->node)),
                          .line = detail->line,
                          .place = vms__own_id(thread, detail->place),
                          .type = VMS__KEY_FN(detail->label_and_variant),
                          .flags = variant & VMS__VARIANT_MUTABLE ? VMS__LIVE_MUTABLE : 0,
                          .is_part = variant & VMS__VARIANT_PART,
                          .is_native = variant & VMS__VARIANT_NATIVE};
    return detail->origin = vms__live_add_origin(thread->live, origin);
}

static inline bool is_part(const vms__detail *detail) {
    return VMS__KEY_TIER(detail->label_and_variant) & VMS__VARIANT_PART;
}

static inline vms__weight weight_of_birth(const vms_thread *thread, const vms__detail *detail,
                                          size_t bytes, uint64_t given) {
    vms__weight weight = vms__weight_of(bytes, thread->recording->options->alloc_rate);
    if (VMS_UNLIKELY(given))
        weight = (vms__weight){(given << VMS__COUNT_FRACTION_BITS) / vms__max(bytes, 1), given};
    return (vms__weight){is_part(detail) ? 0 : weight.count, weight.bytes};
}

static inline void count_birth(vms__detail *detail, vms__weight weight) {
    VMS__BUMP(detail->count, weight.count);
    VMS__BUMP(detail->amount, weight.bytes);
}

static inline void track_object(vms_thread *thread, vms__detail *detail, uintptr_t address,
                                size_t bytes, uint64_t given) {
    vms__live *live = thread->live;
    vms__spin_lock(&live->lock);
    vms__live_change birth = {address, bytes, .origin = origin_of(thread, detail)};
    if (VMS_UNLIKELY(!birth.origin))
        live->lost_objects++;
    else if (VMS_UNLIKELY(given))
        vms__live_add_weighed(live, address, birth.origin,
                              weight_of_birth(thread, detail, bytes, given));
    else if (live->nursery.in_use && VMS_LIKELY(!is_part(detail)))
        vms__nursery_birth(live, address, bytes, birth.origin,
                           VMS__KEY_FN(detail->label_and_variant));
    /* With sampling, the birth cannot wait in the queue: a free asks vms__presence, which knows
     * nothing of the queue. */
    else if (live->is_sampled)
        vms__live_add_now(live, birth);
    else
        vms__live_enqueue(live, birth);
    vms__spin_unlock(&live->lock);
}

void vms__birth(vms_thread *thread, vms__detail *detail, uintptr_t address, size_t bytes,
                uint64_t weight) {
    count_birth(detail, weight_of_birth(thread, detail, bytes, weight));
    if (thread->live && address)
        track_object(thread, detail, address, bytes, weight);
}

static void hold_provisional(vms_thread *thread, vms__provisional object) {
    vms_alloc_amend(thread, 0, 0);
    vms__live *live = thread->live;
    object.peak_number = UINT64_MAX;
    if (live)
        track_object(thread, object.detail, object.address, object.bytes, object.weight);
    if (live && object.bytes >= SMALLEST_AMENDED_IN_PEAK) {
        vms__spin_lock(&live->lock);
        vms__live_drain(live);
        object.peak_number = live->peak.number;
        vms__spin_unlock(&live->lock);
    }
    thread->provisional = object;
}

static vms__detail *detail_for(vms_thread *thread, const vms__detail *key) {
    vms__detail *detail = vms__details_get(&thread->events, key);
    if (VMS_UNLIKELY(!detail))
        vms__thread_lose(thread, VMS__LOSS_DETAILS, 1);
    return detail;
}

bool vms__birth_here(vms_thread *thread, uintptr_t address, size_t bytes, uint64_t weight,
                     vms_label type, uint32_t line, uint32_t flags) {
    uint32_t place = thread->located_place;
    vms__detail key = {.node = vms__event_node(thread),
                       .place = place,
                       .line = line,
                       .label_and_variant = vms__label_and_variant(type, flags),
                       .fn_and_kind = VMS__KEY(0, VMS__DETAIL_ALLOC)};
    vms__detail *detail = key.node ? detail_for(thread, &key) : NULL;
    if (VMS_UNLIKELY(!detail))
        return key.node;
    if (VMS_UNLIKELY(flags & VMS_OBJECT_PROVISIONAL) && address)
        hold_provisional(thread, (vms__provisional){address, bytes, weight, .detail = detail});
    else
        vms__birth(thread, detail, address, bytes, weight);
    return true;
}

uintptr_t vms_alloc_provisional(const vms_thread *thread) {
    return thread ? thread->provisional.address : 0;
}

void vms_alloc_amend(vms_thread *thread, vms_label type, uint32_t flags) {
    /* After a fork, beginning the event forgets what the parent had. */
    if (!vms_alloc_provisional(thread) || !vms__event_begin(thread) || !thread->provisional.address)
        return;
    vms__provisional object = thread->provisional;
    thread->provisional.address = 0;
    vms__detail *was = object.detail;
    uint32_t kept = type ? was->label_and_variant ^ VMS__KEY_FN(was->label_and_variant)
                         : was->label_and_variant;
    vms__detail key = {.node = was->node,
                       .place = was->place,
                       .line = was->line,
                       .label_and_variant = kept | vms__label_and_variant(type, flags),
                       .fn_and_kind = was->fn_and_kind};
    vms__detail *detail = detail_for(thread, &key);
    if (!detail)
        return;
    count_birth(detail, weight_of_birth(thread, detail, object.bytes, object.weight));
    if (!thread->live || detail == was || !was->origin)
        return;
    vms__spin_lock(&thread->live->lock);
    if (origin_of(thread, detail))
        vms__live_amend(thread->live, object.address, was->origin, detail->origin,
                        object.peak_number);
    vms__spin_unlock(&thread->live->lock);
}
