#include "record/output/samples_writer.h"

#include "format/varint.h"
#include "record/native/callers.h"

/* A sampler waits for no more than this many to be encoded. */
enum { PLACES_PER_CHUNK = 4096 };

void vms__places_write(vms_thread *thread, vms__encoder *encoder, size_t count) {
    while (thread->written_places < count) {
        uint32_t index = thread->written_places, previous_node = 0;
        size_t end = vms__min(count, (size_t)index + PLACES_PER_CHUNK);
        vms__chunk_begin(encoder, VMS__CHUNK_PLACES);
        VMS__ROW(encoder, thread->id, index + 1);
        pthread_mutex_lock(&thread->lock);
        for (; index < end; index++) {
            vms__place place = thread->places.all[index];
            VMS__ROW(encoder, index + 1 - place.parent,
                     vms__zigzag((uint64_t)place.node - previous_node), place.line);
            previous_node = place.node;
        }
        pthread_mutex_unlock(&thread->lock);
        vms__chunk_end(encoder, true);
        if (encoder->failed)
            return;
        thread->written_places = index;
    }
}

/* The fields that a row gives as the difference from the row before. */
typedef struct running_fields {
    uint64_t end, node, place, cpu_ns, samples;
    vms__serials instances;
} running_fields;

static void write_stretch(vms__encoder *encoder, const vms__stretch *stretch, uint64_t origin_ns,
                          running_fields *before) {
    running_fields row = {vms__since(origin_ns, stretch->end_ns + VMS__SAMPLE_MOMENT_NS / 2) /
                              VMS__SAMPLE_MOMENT_NS,
                          vms__node_id(stretch->spot.node),
                          stretch->spot.place,
                          stretch->cpu_ns,
                          stretch->samples,
                          stretch->instances};
    vms__row_begin(encoder);
    VMS__NUMBERS(encoder, vms__zigzag(row.end - before->end), vms__zigzag(row.node - before->node),
                 vms__zigzag(row.place - before->place), vms__zigzag(row.cpu_ns - before->cpu_ns),
                 stretch->off_cpu_ns, vms__zigzag(row.samples - before->samples), stretch->state,
                 stretch->spot.tier, stretch->spot.phase, stretch->holder);
    for (size_t i = 0; i < VMS__SAMPLE_INSTANCES; i++)
        VMS__NUMBERS(encoder, vms__zigzag((uint64_t)row.instances.of[i] - before->instances.of[i]));
    VMS__NUMBERS(encoder, stretch->spot.library);
    vms__callers_write(encoder, stretch->spot.callers);
    vms__row_end(encoder);
    *before = row;
}

void vms__stretches_write(const vms_thread *thread, vms__encoder *encoder,
                          const vms__stretches *list) {
    for (size_t i = 0; i < list->count;) {
        running_fields before = {0};
        vms__chunk_begin(encoder, VMS__CHUNK_SAMPLES);
        VMS__ROW(encoder, thread->id);
        vms__chunk_mark_head(encoder);
        for (; i < list->count && !vms__chunk_is_large(encoder); i++)
            if (list->all[i].spot.node)
                write_stretch(encoder, &list->all[i], thread->recording->writer.origin_ns, &before);
        vms__chunk_end(encoder, false);
    }
}
