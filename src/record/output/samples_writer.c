#include "record/output/samples_writer.h"

#include <stdlib.h>

#include "format/packed_rows.h"
#include "format/packed_samples.h"
#include "record/native/callers.h"
#include "record/sampling/annex.h"

/* A sampler waits for no more than this many to be encoded. */
enum { PLACES_PER_CHUNK = 4096 };

enum { FEWEST_PACKED_ROWS = 4, ROWS_PER_PACKED_CHUNK = VMS__MOST_PACKED_ROWS / 4 };

/* Rotation repeats the paths in each stream. Those of a thread that has ended stay plain, because
 * they are read again in this process. */
void vms__paths_chunk_end(const vms_thread *thread, vms__encoder *encoder) {
    const vms_recording *recording = thread->recording;
    if (recording->options->rotate_ns && encoder == &recording->writer.sink.encoder)
        vms__chunk_end_packed(encoder, VMS__NO_TEXTS);
    else
        vms__chunk_end(encoder, true);
}

void vms__places_write(vms_thread *thread, vms__encoder *encoder, size_t count) {
    while (thread->written_places < count) {
        uint32_t index = thread->written_places;
        uint64_t previous_node = 0;
        size_t end = vms__min(count, (size_t)index + PLACES_PER_CHUNK);
        vms__chunk_begin(encoder, VMS__CHUNK_PLACES);
        VMS__ROW(encoder, thread->id, vms__id_in_file(thread, index + 1));
        vms__chunk_mark_head(encoder);
        pthread_mutex_lock(&thread->lock);
        for (; index < end; index++) {
            vms__place place = thread->places.all[index];
            uint64_t node = vms__id_in_file(thread, place.node);
            VMS__ROW(encoder,
                     vms__id_in_file(thread, index + 1) - vms__id_in_file(thread, place.parent),
                     vms__zigzag(node - previous_node), place.line);
            previous_node = node;
        }
        pthread_mutex_unlock(&thread->lock);
        vms__paths_chunk_end(thread, encoder);
        if (encoder->failed)
            return;
        thread->written_places = index;
    }
}

static vms__sample_row row_of_stretch(const vms_thread *thread, const vms__stretch *stretch) {
    const vms__spot *spot = &stretch->spot;
    const vms_thread *owner = spot->is_in_annex ? thread->annex : thread;
    uint64_t origin_ns = thread->recording->writer.origin_ns;
    vms__sample_row row = {
        {vms__id_in_file(owner, vms__node_id(spot->node)), vms__id_in_file(owner, spot->place),
         stretch->state, spot->tier, spot->phase, stretch->holder, spot->library},
        {stretch->cpu_ns, stretch->samples},
        .end_ms = vms__since(origin_ns, stretch->end_ns + VMS__SAMPLE_MOMENT_NS / 2) /
                  VMS__SAMPLE_MOMENT_NS,
        .off_cpu_ns = stretch->off_cpu_ns};
    for (size_t i = 0; i < VMS__SAMPLE_INSTANCES; i++)
        row.instances[i] = stretch->instances.of[i];
    return row;
}

static void write_plain_stretches(const vms_thread *thread, vms__encoder *encoder,
                                  const vms__stretches *list) {
    for (size_t i = 0; i < list->count;) {
        vms__sample_row before = {0};
        vms__chunk_begin(encoder, VMS__CHUNK_SAMPLES);
        VMS__ROW(encoder, thread->id);
        vms__chunk_mark_head(encoder);
        for (; i < list->count && !vms__chunk_is_large(encoder); i++) {
            if (!list->all[i].spot.node)
                continue;
            vms__sample_row row = row_of_stretch(thread, &list->all[i]);
            vms__row_begin(encoder);
            vms__sample_row_put(encoder, &row, &before);
            vms__callers_write(encoder, list->all[i].spot.callers);
            vms__row_end(encoder);
            before = row;
        }
        vms__chunk_end(encoder, false);
    }
}

/* The last digits of a sample's time off the CPU are noise, and would be much of the file. They are
 * passed on to the next sample in the same state, so each state's total stays exact. */
static void round_off_cpu(vms__stretches *list) {
    vms__stretch *last_in_state[VMS_STATE_IDLE + 1] = {0};
    for (vms__stretch *stretch = list->all; stretch < list->all + list->count; stretch++) {
        if (!stretch->spot.node || !stretch->samples || stretch->state > VMS_STATE_IDLE)
            continue;
        vms__stretch *last = last_in_state[stretch->state];
        if (last) {
            stretch->off_cpu_ns += last->off_cpu_ns % VMS__OFF_CPU_STEP_NS;
            last->off_cpu_ns -= last->off_cpu_ns % VMS__OFF_CPU_STEP_NS;
        }
        last_in_state[stretch->state] = stretch;
    }
}

static bool are_worth_packing(const vms__stretches *list) {
    for (size_t i = 0; i < list->count; i++)
        if (list->all[i].spot.callers)
            return false;
    return list->count >= FEWEST_PACKED_ROWS;
}

void vms__stretches_write(const vms_thread *thread, vms__encoder *encoder, vms__stretches *list) {
    size_t capacity = vms__min(list->count, ROWS_PER_PACKED_CHUNK);
    vms__sample_row *rows = are_worth_packing(list) ? malloc(capacity * sizeof *rows) : NULL;
    if (!rows) {
        write_plain_stretches(thread, encoder, list);
        return;
    }
    if (thread->recording->is_sampled)
        round_off_cpu(list);
    for (size_t i = 0; i < list->count;) {
        size_t count = 0;
        for (; i < list->count && count < capacity; i++)
            if (list->all[i].spot.node)
                rows[count++] = row_of_stretch(thread, &list->all[i]);
        if (count)
            vms__samples_pack(encoder, thread->id, rows, count);
    }
    free(rows);
}
