#include "record/heap/collections.h"

#include <stdlib.h>
#include <string.h>

#include "format/packed_rows.h"
#include "record/names/registry.h"
#include "record/tree/frames.h"

enum { COLLECTIONS_PER_WRITE = 4096, COLLECTIONS_PER_CHUNK = 1024 };

struct vms__collection {
    uint32_t thread;
    vms_gc gc;
};

void vms_gc_begin(vms_thread *thread, vms_gc *gc, uint32_t flags) {
    if (!gc)
        return;
    if (gc->size < offsetof(vms_gc, duration_ns)) {
        if (vms__event_begin(thread))
            vms__thread_lose(thread, VMS__LOSS_GC_SIZE, 1);
        return;
    }
    vms_gc fresh;
    memset(&fresh, 0xff, sizeof fresh);
    fresh.size = gc->size;
    fresh.flags = flags;
    fresh.cause = 0;
    fresh.seq = 0;
    fresh.start_ns = vms_now_ns();
    if (vms__event_begin(thread)) {
        vms__live *live = &thread->recording->live;
        vms__spin_lock(&live->lock);
        if (thread->id && (!(flags & VMS_GC_HELPER) || !live->collection))
            vms__live_begin_collection(live);
        fresh.seq = live->collection;
        vms__spin_unlock(&live->lock);
        VMS__TRACE(thread, VMS__EVENT_GC_BEGIN, fresh.seq, flags);
        if (!(flags & VMS_GC_INCREMENTAL))
            vms_span_begin(thread, VMS_FN_GC);
        vms__forget_location(thread);
    }
    memcpy(gc, &fresh, vms__min(gc->size, sizeof fresh));
}

static void keep_collection(vms_recording *recording, const struct vms__collection *row) {
    vms__registry_lock();
    size_t count = recording->collection_count + 1;
    if (VMS__RESERVE(recording->collections, recording->collection_capacity, count))
        recording->collections[recording->collection_count++] = *row;
    else
        vms__lose(&recording->notes, VMS__LOSS_COLLECTIONS, 1);
    vms__registry_unlock();
    if (count % COLLECTIONS_PER_WRITE == 0)
        vms__service_ask(&recording->service.flush_wanted);
}

void vms_gc_end(vms_thread *thread, const vms_gc *gc) {
    if (!gc || !vms__event_begin(thread))
        return;
    struct vms__collection row = {.thread = thread->id};
    memset(&row.gc, 0xff, sizeof row.gc);
    memcpy(&row.gc, gc, vms__min(gc->size, sizeof row.gc));
    if (!row.gc.seq || row.gc.seq == VMS_UNKNOWN)
        return;
    if (!(row.gc.flags & VMS_GC_INCREMENTAL)) {
        if (row.gc.duration_ns == VMS_UNKNOWN)
            row.gc.duration_ns = vms__since(row.gc.start_ns, vms_now_ns());
        if (row.gc.max_pause_ns == VMS_UNKNOWN)
            row.gc.max_pause_ns = row.gc.duration_ns;
        if (row.gc.pauses == VMS_UNKNOWN)
            row.gc.pauses = 1;
        vms_span_end(thread, VMS_FN_GC);
    }
    VMS__TRACE(thread, VMS__EVENT_GC_END, row.gc.seq, row.gc.flags);
    if (row.gc.heap_bytes != VMS_UNKNOWN)
        vms_heap_size(thread->recording, row.gc.heap_bytes);
    if (thread->id && (thread->recording->features & VMS_RECORD_GC) &&
        !(thread->mode & VMS__MODE_PAUSED))
        keep_collection(thread->recording, &row);
}

void vms__collections_write(vms_recording *recording, vms__encoder *encoder) {
    vms__registry_lock();
    struct vms__collection *rows = recording->collections;
    size_t count = recording->collection_count;
    recording->collections = NULL;
    recording->collection_count = recording->collection_capacity = 0;
    vms__registry_unlock();

    vms__chunk_begin(encoder, VMS__CHUNK_COLLECTIONS);
    for (size_t i = 0; i < count; i++) {
        /* VMS_UNKNOWN plus one is 0, which is how the format says "unavailable". */
        const vms_gc *gc = &rows[i].gc;
        VMS__ROW(encoder, gc->seq, rows[i].thread, gc->flags, gc->cause,
                 vms__since(recording->writer.origin_ns, gc->start_ns), gc->duration_ns + 1,
                 gc->max_pause_ns + 1, gc->generation + 1, gc->cleared_bytes + 1,
                 gc->retained_bytes + 1, gc->promoted_bytes + 1, gc->promoted_outside_bytes + 1,
                 gc->old_roots + 1, gc->stolen_roots + 1, gc->cleared_objects + 1,
                 gc->retained_objects + 1, gc->promoted_objects + 1, gc->heap_bytes + 1,
                 gc->pauses + 1, gc->cycle_ns + 1);
        if (i % COLLECTIONS_PER_CHUNK == COLLECTIONS_PER_CHUNK - 1) {
            vms__chunk_end_packed(encoder, VMS__NO_TEXTS);
            vms__chunk_begin(encoder, VMS__CHUNK_COLLECTIONS);
        }
    }
    vms__chunk_end_packed(encoder, VMS__NO_TEXTS);
    free(rows);
}
