/* The probes for objects: allocation, death and movement. */
#include "os/own_memory.h"
#include "record/feedback/observations.h"
#include "record/heap/alloc_sampling.h"
#include "record/heap/births.h"
#include "record/heap/nursery.h"
#include "record/heap/presence.h"
#include "record/tree/frames.h"

static uint8_t *free_count_for(vms_recording *recording, uintptr_t address) {
    return &recording->frees_by_address[vms__hash_bits(address, VMS__FREE_COUNT_BITS)];
}

static bool repeats_last_object(vms_thread *thread, uintptr_t address, uint32_t flags) {
    vms_recording *recording = thread->recording;
    uint64_t stamp =
        VMS__PEEK(recording->live.collection) << 8 | VMS__PEEK(*free_count_for(recording, address));
    bool repeats = (flags & VMS_OBJECT_MAY_REPEAT) && address && address == thread->last_object &&
                   stamp == thread->last_object_stamp;
    thread->last_object = address;
    thread->last_object_stamp = stamp;
    return repeats;
}

static inline void record_allocation(vms_thread *thread, uintptr_t address, size_t bytes,
                                     uint64_t weight, vms_label type, uint32_t line,
                                     uint32_t flags) {
    if (!thread)
        return;
    if (VMS_UNLIKELY(!vms__event_begin(thread) ||
                     !(thread->recording->features & VMS_RECORD_ALLOC))) {
        vms__alloc_sampling_stop(thread);
        return;
    }
    /* A VM may have been compiled against a header whose vms_alloc_wanted does not start the next
     * gap. */
    if (VMS_UNLIKELY(thread->head.alloc_countdown < 0))
        vms__alloc_sampling_advance(thread);
    bool replaced = flags & VMS_OBJECT_REPLACED;
    if (!replaced && repeats_last_object(thread, address, flags))
        vms__forget_location(thread);
    else if (vms__birth_here(thread, replaced ? 0 : address, bytes, weight, type, line, flags))
        VMS__TRACE_OBJECTS(thread, VMS__EVENT_ALLOC, 1, address, bytes, type, line,
                           flags & (VMS_OBJECT_MUTABLE | VMS_OBJECT_REPLACED));
}

void vms_alloc(vms_thread *thread, uintptr_t address, size_t bytes, vms_label type, uint32_t line,
               uint32_t flags) {
    record_allocation(thread, address, bytes, 0, type, line, flags);
}

void vms_alloc_weighted(vms_thread *thread, uintptr_t address, size_t bytes, uint64_t weight,
                        vms_label type, uint32_t line, uint32_t flags) {
    record_allocation(thread, address, bytes, vms__max(weight, bytes), type, line, flags);
}

/* Needs the table's lock if there is a table. */
static void trace_death(vms_thread *thread, uintptr_t address, size_t bytes) {
    const vms__object *object = thread->live ? vms__live_find(thread->live, address) : NULL;
    if (object)
        VMS__TRACE_OBJECTS(thread, VMS__EVENT_DEATH, 1, address,
                           vms__live_size_of(thread->live, *object),
                           thread->live->origins[object->origin].type);
    else if (!thread->recording->options->alloc_rate)
        VMS__TRACE_OBJECTS(thread, VMS__EVENT_DEATH, 1, address, bytes);
}

static inline bool notice_free(vms_thread *thread, uintptr_t address) {
    if (!thread || !address)
        return false;
    VMS__BUMP(*free_count_for(thread->recording, address), 1);
    return !thread->live || !thread->live->is_sampled || vms__may_be_present(address);
}

bool vms_free_wanted(vms_thread *thread, uintptr_t address) { return notice_free(thread, address); }

/* Out of line, so that a free which sampling passes over saves no registers. */
__attribute__((noinline)) static void record_free(vms_thread *thread, uintptr_t address,
                                                  size_t bytes, vms_death death) {
    vms__live *live = thread->live;
    if (!vms__event_begin(thread))
        return;
    if (live)
        vms__spin_lock(&live->lock);
    if (VMS_UNLIKELY(thread->trace.on))
        trace_death(thread, address, bytes);
    if (live) {
        vms__live_death(live, address, bytes, death, !(thread->mode & VMS__MODE_PAUSED));
        vms__spin_unlock(&live->lock);
    }
}

void vms_free(vms_thread *thread, uintptr_t address, size_t bytes, vms_death death) {
    if (notice_free(thread, address))
        record_free(thread, address, bytes, death);
}

static bool tracks_objects(vms_recording *recording) {
    return vms__recording_ready(recording) && (recording->features & VMS_RECORD_LIVE);
}

void vms_live_adopt(vms_recording *recording, uintptr_t address, size_t bytes, vms_label type,
                    uint32_t flags) {
    if (!address || !tracks_objects(recording))
        return;
    vms__live *live = &recording->live;
    vms__origin unknown = {.type = type,
                           .flags = flags & VMS_OBJECT_MUTABLE ? VMS__LIVE_MUTABLE : 0,
                           .unscaled = true,
                           .is_part = flags & VMS_OBJECT_PART,
                           .is_native = flags & VMS_OBJECT_NATIVE};
    uintptr_t key = (uintptr_t)vms__label_and_variant(type, flags) + 1;
    vms__spin_lock(&live->lock);
    uint32_t origin = (uint32_t)vms_map_get(&live->adopted_origins, key, 0);
    if (!origin && (origin = vms__live_add_origin(live, unknown)))
        vms_map_put(&live->adopted_origins, key, 0, origin);
    if (!origin)
        live->lost_objects++;
    else if (!vms__live_find(live, address))
        vms__live_add_now(live, (vms__live_change){address, bytes, origin, 0, true});
    vms__spin_unlock(&live->lock);
}

/* The thread whose trace can take events that come with no thread, or NULL. */
static vms_thread *traced_caller(vms_recording *recording) {
    if (!(recording->features & VMS_RECORD_TRACE))
        return NULL;
    int caller = vms__os_thread();
    vms_thread *found = NULL;
    pthread_mutex_lock(&recording->roster);
    for (vms_thread *thread = recording->threads; thread && !found; thread = thread->next) {
        pthread_mutex_lock(&thread->lock);
        found = thread->os_thread == caller && !thread->end_ns ? thread : NULL;
        pthread_mutex_unlock(&thread->lock);
    }
    pthread_mutex_unlock(&recording->roster);
    return vms__event_begin(found) && found->trace.on ? found : NULL;
}

void vms_live_move(vms_recording *recording, uintptr_t from, uintptr_t to) {
    if (!vms__recording_ready(recording))
        return;
    vms_thread *traced = traced_caller(recording);
    if (traced)
        VMS__TRACE_OBJECTS(traced, VMS__EVENT_MOVE, 3, from, to);
    VMS__BUMP(*free_count_for(recording, from), 1);
    vms__spin_lock(&recording->live.lock);
    vms__live_move(&recording->live, from, to);
    vms__spin_unlock(&recording->live.lock);
}

typedef struct object_visit {
    uintptr_t (*visit)(void *context, uintptr_t pointer, vms_pointer_role role);
    void *context;
    vms_thread *traced;
} object_visit;

static uintptr_t visit_object(void *context, uintptr_t address) {
    const object_visit *visit = context;
    uintptr_t now = visit->visit(visit->context, address, VMS_POINTER_OBJECT);
    if (visit->traced && !now)
        VMS__TRACE_OBJECTS(visit->traced, VMS__EVENT_DEATH, 1, address);
    else if (visit->traced && now != address)
        VMS__TRACE_OBJECTS(visit->traced, VMS__EVENT_MOVE, 3, address, now);
    return now;
}

void vms_visit_pointers(vms_recording *recording, uint32_t roles,
                        uintptr_t (*visit)(void *context, uintptr_t pointer, vms_pointer_role role),
                        void *context) {
    if (visit && (roles & VMS_POINTER_CLASS))
        vms__observations_visit(visit, context);
    if (!visit || !(roles & VMS_POINTER_OBJECT) || !tracks_objects(recording))
        return;
    object_visit objects = {visit, context, traced_caller(recording)};
    vms__spin_lock(&recording->live.lock);
    vms__muted++;
    vms__live_visit(&recording->live, visit_object, &objects, !vms_is_paused(recording));
    vms__muted--;
    vms__spin_unlock(&recording->live.lock);
}

void vms_live_measure(vms_recording *recording, size_t (*size_of)(void *context, uintptr_t address),
                      void *context) {
    if (!size_of || !tracks_objects(recording))
        return;
    vms__spin_lock(&recording->live.lock);
    vms__muted++;
    vms__live_measure(&recording->live, size_of, context);
    vms__muted--;
    vms__spin_unlock(&recording->live.lock);
}

void vms_live_claim(vms_recording *recording,
                    size_t (*parts_of)(void *context, uintptr_t address,
                                       uintptr_t parts[VMS_MOST_PARTS]),
                    void *context) {
    if (!parts_of || !tracks_objects(recording))
        return;
    vms__spin_lock(&recording->live.lock);
    vms__muted++;
    vms__live_claim(&recording->live, parts_of, context);
    vms__muted--;
    vms__spin_unlock(&recording->live.lock);
}

void vms_heap_size(vms_recording *recording, uint64_t bytes) {
    if (recording)
        VMS__POKE(recording->heap_bytes, bytes);
}
