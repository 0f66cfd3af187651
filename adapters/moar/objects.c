#include "objects.h"

#include "hooks.h"
#include "walk.h"

static bool is_instance(const MVMCollectable *item) {
    return !(item->flags1 & (MVM_CF_TYPE_OBJECT | MVM_CF_STABLE | MVM_CF_FRAME));
}

/* An object's size, with what it holds outside the heap, such as a string's characters or an
 * array's slots. */
static size_t size_of(MVMThreadContext *tc, MVMObject *object) {
    size_t size = object->header.size;
    if (is_instance(&object->header) && REPR(object)->unmanaged_size)
        size += REPR(object)->unmanaged_size(tc, STABLE(object), OBJECT_BODY(object));
    return size;
}

/* A type moves, but keeps its cache id. */
static vms_label label_of(moar_thread *thread, const MVMSTable *type) {
    uintptr_t key = type->type_cache_id + 1;
    vms_label label = (vms_label)vms_map_get(&thread->type_labels, key, 0);
    if (VMS_UNLIKELY(!label)) {
        bool has_name = type->debug_name && *type->debug_name;
        label = vms_label_intern(has_name ? type->debug_name : type->REPR->name);
        vms_map_put(&thread->type_labels, key, 0, label);
    }
    return label;
}

/* A profiling instruction follows every instruction that may allocate. The result is new if it is
 * the last thing in the nursery, was not put there by a collection, and was not reported last time.
 */
static bool is_new(moar_thread *thread, const MVMObject *object) {
    if (object->header.flags2 & (MVM_CF_NURSERY_SEEN | MVM_CF_SECOND_GEN))
        return false;
    uint64_t collection = MVM_load(&session.instance->gc_seq_number);
    bool is_repeat =
        object == thread->last_object && collection - thread->last_object_collection < 2;
    thread->last_object = object;
    thread->last_object_collection = collection;
    return !is_repeat;
}

__attribute__((noinline)) static void count_if_new(MVMThreadContext *tc, MVMObject *object) {
    moar_thread *thread = this_thread;
    if (!thread || !session_records(VMS_RECORD_ALLOC) || thread->is_starting ||
        !is_new(thread, object))
        return;
    size_t size = size_of(tc, object);
    if (!vms_alloc_wanted(thread->recorded, size))
        return;
    /* The VM does not report the death of a type object. */
    uintptr_t address = is_instance(&object->header) ? (uintptr_t)object : 0;
    uint32_t line = walk_locate_object(thread, false);
    vms_alloc(thread->recorded, address, size, label_of(thread, STABLE(object)), line, 0);
}

static void on_allocated(MVMThreadContext *tc, MVMObject *object) {
    uintptr_t distance = (uintptr_t)tc->nursery_alloc - (uintptr_t)object;
    if (distance <= UINT16_MAX && distance == object->header.size)
        count_if_new(tc, object);
}

static void on_replaced(MVMThreadContext *tc, MVMSTable *type) {
    (void)tc;
    moar_thread *thread = this_thread;
    if (!thread || thread->is_starting || !vms_alloc_wanted(thread->recorded, type->size))
        return;
    uint32_t line = walk_locate_object(thread, true);
    vms_alloc(thread->recorded, 0, type->size, label_of(thread, type), line, VMS_OBJECT_REPLACED);
}

static void report_death(const MVMCollectable *item) {
    if (!this_thread || !session_records(VMS_RECORD_LIVE) || !session.has_started)
        return;
    vms_death age = item->flags2 & MVM_CF_SECOND_GEN     ? VMS_FREED_OLD
                    : item->flags2 & MVM_CF_NURSERY_SEEN ? VMS_FREED_SURVIVOR
                                                         : VMS_FREED_YOUNG;
    vms_free(this_thread->recorded, (uintptr_t)item, item->size, age);
}

static void on_freed(MVMThreadContext *tc, MVMObject *object) {
    (void)tc;
    report_death(&object->header);
}

/* No new address is a tracked object's old one: each was free when the collection began. */
static void follow_survivors(const MVMThreadContext *owner, const void *limit, bool is_swept) {
    if (!session_records(VMS_RECORD_LIVE))
        return;
    for (const char *at = owner->nursery_fromspace; at < (const char *)limit;) {
        const MVMCollectable *item = (const MVMCollectable *)at;
        if (is_instance(item) && (item->flags2 & MVM_CF_FORWARDER_VALID))
            vms_live_move(session.recording, (uintptr_t)item,
                          (uintptr_t)item->sc_forward_u.forwarder);
        else if (is_instance(item) && !is_swept)
            report_death(item);
        at += MVM_ALIGN_SIZE(item->size);
    }
}

static void on_nursery_sweep(MVMThreadContext *tc, MVMThreadContext *owner, void *limit) {
    follow_survivors(owner, limit, true);
    MVM_gc_collect_free_nursery_uncopied(tc, owner, limit);
}

/* The last nursery of a thread that has ended is dropped without a sweep. */
static void on_heap_transfer(MVMThreadContext *ended, MVMThreadContext *tc) {
    for (MVMuint32 i = 0; i < tc->gc_work_count; i++)
        if (tc->gc_work[i].tc == ended)
            follow_survivors(ended, tc->gc_work[i].limit, false);
    MVM_gc_gen2_transfer(ended, tc);
}

/* The VM reports no death of an object that is too large for its size classes. */
static void on_old_sweep(MVMThreadContext *tc, MVMThreadContext *owner, MVMint32 is_teardown) {
    const MVMGen2Allocator *heap = owner->gen2;
    for (MVMuint32 i = 0; i < heap->num_overflows; i++)
        if (heap->overflows[i] && !(heap->overflows[i]->flags2 & MVM_CF_GEN2_LIVE))
            report_death(heap->overflows[i]);
    MVM_gc_collect_free_gen2_unmarked(tc, owner, is_teardown);
}

static size_t measure_any(void *tc, uintptr_t address) { return size_of(tc, (MVMObject *)address); }

/* An array's size can be read while another thread changes it, and a hash's cannot. */
static size_t measure_arrays(void *tc, uintptr_t address) {
    return REPR((MVMObject *)address)->ID == MVM_REPR_ID_VMArray ? measure_any(tc, address) : 0;
}

/* The coordinator calls this when every thread has stopped, and nothing has moved yet. */
static void on_world_stopped(MVMThreadContext *tc) {
    if (session_records(VMS_RECORD_LIVE) && tc->instance->gc_full_collect)
        vms_live_measure(session.recording, measure_any, tc);
    MVM_gc_collect_free_stables(tc);
}

void objects_measure_at_exit(void) {
    /* Other threads may still be sweeping after this one has left a collection. */
    if (session_records(VMS_RECORD_LIVE) && this_thread && !session.instance->in_gc)
        vms_live_measure(session.recording, threads_have_company() ? measure_arrays : measure_any,
                         this_thread->tc);
}

const hook object_hooks[] = {HOOK(MVM_profile_log_allocated, on_allocated),
                             HOOK(MVM_profile_log_scalar_replaced, on_replaced),
                             HOOK(MVM_profiler_log_gc_deallocate, on_freed),
                             HOOK(MVM_gc_collect_free_nursery_uncopied, on_nursery_sweep),
                             HOOK(MVM_gc_gen2_transfer, on_heap_transfer),
                             HOOK(MVM_gc_collect_free_gen2_unmarked, on_old_sweep),
                             HOOK(MVM_gc_collect_free_stables, on_world_stopped),
                             {0}};
