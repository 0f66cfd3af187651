/* Each thread's part in a collection. A thread collects its own nursery and those of threads that
 * are blocked, and its figures are the sums over all of them. */
#include <pthread.h>

#include "hooks.h"
#include "walk.h"
#include "walk_guard.h"

typedef struct share {
    bool is_coordinator, is_full, is_copying;
    const MVMThreadContext *tc;
    uint64_t used, retained, promoted, promoted_in_heap, own_roots, stolen_roots;
} share;

static _Thread_local share *current __attribute__((tls_model("initial-exec")));

/* Threads arrive in any order, and the recorder must hear first of one that begins a collection. */
static pthread_mutex_t arrival_lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_gathering;

static void arrive(vms_thread *recorded, vms_gc *gc) {
    pthread_mutex_lock(&arrival_lock);
    vms_gc_begin(recorded, gc, is_gathering ? VMS_GC_HELPER : 0);
    is_gathering = true;
    pthread_mutex_unlock(&arrival_lock);
}

static void fill_in(vms_gc *gc, const share *done) {
    uint64_t kept = done->retained + done->promoted_in_heap;
    gc->flags = (done->is_full ? VMS_GC_FULL : 0) | (done->is_coordinator ? 0 : VMS_GC_HELPER);
    gc->generation = done->is_full;
    /* The coordinator also copies the last few objects of other threads' nurseries. */
    gc->cleared_bytes = done->used > kept ? done->used - kept : 0;
    gc->retained_bytes = done->retained;
    gc->promoted_bytes = done->promoted_in_heap;
    gc->promoted_outside_bytes = done->promoted - done->promoted_in_heap;
    gc->old_roots = done->own_roots;
    gc->stolen_roots = done->stolen_roots;
}

static void take_part(MVMThreadContext *tc, void (*collect)(MVMThreadContext *)) {
    /* A thread that loses the race to begin comes here twice, and a debugger stops threads here. */
    if (current || (MVM_load(&tc->gc_status) & MVMSUSPENDSTATUS_MASK)) {
        collect(tc);
        return;
    }
    moar_thread *thread = threads_adopt(tc);
    bool is_recorded =
        thread && session_records(VMS_RECORD_GC | VMS_RECORD_LIVE | VMS_RECORD_CALLS);
    vms_gc gc = {.size = sizeof gc};
    share done = {.tc = tc};
    if (is_recorded) {
        walk_locate(thread);
        arrive(thread->recorded, &gc);
    }
    if (thread)
        thread->is_collecting = true;
    current = &done;
    collect(tc);
    current = NULL;
    if (thread)
        thread->is_collecting = false;
    if (is_recorded) {
        done.own_roots = tc->num_gen2roots;
        fill_in(&gc, &done);
        vms_gc_end(thread->recorded, &gc);
    }
}

static void on_full_nursery(MVMThreadContext *tc) { take_part(tc, MVM_gc_enter_from_allocator); }
static void on_interrupt(MVMThreadContext *tc) { take_part(tc, MVM_gc_enter_from_interrupt); }

static uint64_t nursery_bytes(const MVMThreadContext *tc) {
    return (uint64_t)((char *)tc->nursery_alloc - (char *)tc->nursery_tospace);
}

/* One pass over the nursery of `owner`. The first swaps its spaces, and later ones add to it. */
static void on_pass(MVMThreadContext *owner, MVMuint8 task, MVMuint8 generations) {
    share *done = current;
    if (!done) {
        MVM_gc_collect(owner, task, generations);
        return;
    }
    done->is_full = generations == MVMGCGenerations_Both;
    /* Every thread has arrived by now, and none can leave before the coordinator is done. */
    if (task == MVMGCWhatToDo_All) {
        done->is_coordinator = true;
        pthread_mutex_lock(&arrival_lock);
        is_gathering = false;
        pthread_mutex_unlock(&arrival_lock);
    }
    bool is_first = task == MVMGCWhatToDo_All || task == MVMGCWhatToDo_NoInstance;
    uint64_t before = nursery_bytes(owner), promoted = owner->gc_promoted_bytes;
    if (is_first) {
        walk_guard_await();
        done->used += before;
        done->stolen_roots += owner == done->tc ? 0 : owner->num_gen2roots;
    }
    done->is_copying = true;
    MVM_gc_collect(owner, task, generations);
    done->is_copying = false;
    done->retained += nursery_bytes(owner) - (is_first ? 0 : before);
    done->promoted += owner->gc_promoted_bytes - promoted;
}

/* The VM's own count of promoted bytes includes what the objects hold outside the heap. */
static void *on_old_allocation(MVMGen2Allocator *allocator, MVMuint32 size) {
    if (current && current->is_copying)
        current->promoted_in_heap += size;
    return MVM_gc_gen2_allocate(allocator, size);
}

static void *on_reserved_promotion(MVMThreadContext *tc, MVMCollectable *item) {
    if (current)
        current->promoted_in_heap += item->size;
    return MVM_gc_object_id_use_allocation(tc, item);
}

static void on_context_destroy(MVMThreadContext *ended) {
    walk_guard_await();
    MVM_tc_destroy(ended);
}

const hook collection_hooks[] = {HOOK(MVM_gc_enter_from_allocator, on_full_nursery),
                                 HOOK(MVM_gc_enter_from_interrupt, on_interrupt),
                                 HOOK(MVM_gc_collect, on_pass),
                                 HOOK(MVM_tc_destroy, on_context_destroy),
                                 HOOK(MVM_gc_gen2_allocate, on_old_allocation),
                                 HOOK(MVM_gc_object_id_use_allocation, on_reserved_promotion),
                                 {0}};
