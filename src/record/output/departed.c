#include "record/output/departed.h"

#include <stdlib.h>
#include <string.h>

#include "format/chunk.h"
#include "record/names/names.h"
#include "record/output/thread_writer.h"
#include "record/tasks/task.h"

typedef struct vms__departed_thread {
    struct vms__departed_thread *next;
    uint32_t id, parent;
    char *name;
    uint8_t *chunks; /* Of its nodes and places. */
    size_t size;
} departed_thread;

void vms__departed_keep(vms_thread *thread) {
    vms__writer *writer = &thread->recording->writer;
    if (!thread->recording->options->rotate_ns || writer->ended ||
        !(thread->live || thread->tasks.has_loop))
        return;
    vms__encoder paths = {0};
    vms__thread_write_paths(thread, &paths);
    departed_thread *kept = paths.dropped_chunks || !paths.size ? NULL : malloc(sizeof *kept);
    if (!kept) {
        free(paths.bytes);
        vms__thread_lose(thread, VMS__LOSS_THREADS, 1);
        return;
    }
    uint8_t *trimmed = realloc(paths.bytes, paths.size);
    *kept = (departed_thread){
        writer->departed, thread->id, thread->parent, thread->name, trimmed ? trimmed : paths.bytes,
        paths.size};
    thread->name = NULL;
    writer->departed = kept;
}

static void free_departed(departed_thread *thread) {
    free(thread->name);
    free(thread->chunks);
    free(thread);
}

/* False without memory. */
static bool find_threads_in_use(vms_recording *recording, vms_map *ids) {
    bool is_whole = true;
    pthread_mutex_lock(&recording->tasks.lock);
    for (const vms_task *task = recording->tasks.awaiting; task; task = task->next)
        is_whole &= vms_map_put(ids, 1, task->wait.thread, 1);
    pthread_mutex_unlock(&recording->tasks.lock);
    vms__live *live = &recording->live;
    vms__spin_lock(&live->lock);
    vms__live_drain(live);
    for (size_t i = 1; i < live->origin_count; i++) {
        const vms__origin *origin = &live->origins[i];
        if (origin->objects || (origin->peak_number == live->peak.number && origin->at_peak.bytes))
            is_whole &= vms_map_put(ids, 1, origin->thread, 1);
    }
    vms__spin_unlock(&live->lock);
    return is_whole;
}

static void use_names_of_nodes(vms__span payload) {
    vms__take_span(&payload);
    for (vms__span row; vms__take_row(&payload, &row);) {
        vms__take_number(&row);
        vms__names_use((vms_fn)vms__take_number(&row));
    }
}

static void write_departed(const departed_thread *thread, vms__encoder *encoder) {
    enum { ENDED_AT_THE_START = 1 };
    vms__chunk_begin(encoder, VMS__CHUNK_THREADS);
    vms__row_begin(encoder);
    VMS__NUMBERS(encoder, thread->id, thread->parent, 0, 0, ENDED_AT_THE_START);
    vms__row_text(encoder, thread->name);
    vms__row_end(encoder);
    vms__chunk_end(encoder, true);
    vms__chunk_header header;
    for (size_t at = 0; at < thread->size && vms__chunk_header_get(thread->chunks + at, &header);
         at += VMS__CHUNK_HEADER_SIZE + header.length) {
        const uint8_t *payload = thread->chunks + at + VMS__CHUNK_HEADER_SIZE;
        if (header.type == VMS__CHUNK_NODES)
            use_names_of_nodes((vms__span){payload, payload + header.length});
        vms__chunk_begin(encoder, header.type);
        vms__chunk_raw(encoder, payload, header.length);
        vms__chunk_end(encoder, true);
    }
}

void vms__departed_write(vms_recording *recording, vms__encoder *encoder) {
    if (!recording->writer.departed)
        return;
    vms_map in_use = {0};
    bool is_known = find_threads_in_use(recording, &in_use);
    for (departed_thread **link = &recording->writer.departed, *thread; (thread = *link);) {
        if (is_known && !vms_map_get(&in_use, 1, thread->id)) {
            *link = thread->next;
            free_departed(thread);
        } else {
            write_departed(thread, encoder);
            link = &thread->next;
        }
    }
    vms_map_clear(&in_use);
}

void vms__departed_forget(vms__writer *writer) {
    for (departed_thread *thread; (thread = writer->departed);) {
        writer->departed = thread->next;
        free_departed(thread);
    }
}
