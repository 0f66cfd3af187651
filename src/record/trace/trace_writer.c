#include "record/trace/trace_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record/trace/trace.h"

static void write_clock_pair(vms_recording *recording, uint64_t moment, uint64_t now) {
    vms__encoder *encoder = &recording->writer.sink.encoder;
    vms__chunk_begin(encoder, VMS__CHUNK_CLOCK);
    VMS__ROW(encoder, moment, vms__since(recording->start_ns, now),
             recording->fast_clock.reading_ps);
    vms__chunk_end(encoder, true);
}

void vms__trace_writer_begin(vms_recording *recording) {
    vms__writer *writer = &recording->writer;
    vms__encoder *encoder = &writer->sink.encoder;
    write_clock_pair(recording, recording->start_moment, recording->start_ns);
    if (!recording->options->trace_ring)
        return;
    const char *profile_path = writer->sink.outlet->path;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s.%016" PRIx64 ".ring", profile_path, encoder->stream);
    vms__file_close(&writer->ring);
    free(writer->ring_encoder.bytes);
    writer->ring_encoder = (vms__encoder){.stream = encoder->stream};
    writer->ring_offset = 0;
    struct stat profile;
    if (stat(profile_path, &profile) != 0 ||
        vms__file_create_like(&writer->ring, path, O_WRONLY | O_EXCL, &profile) != 0)
        return;
    vms__file_spare_descriptor(&writer->ring);
    vms__chunk_begin(encoder, VMS__CHUNK_RING);
    vms__row_begin(encoder);
    vms__row_text(encoder, strrchr(path, '/') + 1);
    vms__row_end(encoder);
    vms__chunk_end(encoder, true);
}

static int append_to_ring(vms__file *ring, bool is_reopened, void *context) {
    (void)is_reopened;
    vms_recording *recording = context;
    vms__writer *writer = &recording->writer;
    const vms__encoder *encoder = &writer->ring_encoder;
    if (writer->ring_offset + encoder->size > recording->options->trace_ring) {
        /* What lies past this point is older than everything before it. */
        off_t end = (off_t)writer->ring_offset;
        writer->ring_offset = 0;
        if (ftruncate(ring->descriptor, end) != 0)
            return errno;
    }
    size_t written;
    int error =
        vms__file_write(ring, encoder->bytes, encoder->size, (off_t)writer->ring_offset, &written);
    writer->ring_offset += error ? 0 : written;
    return error;
}

static void write_to_ring(vms_recording *recording) {
    vms__encoder *encoder = &recording->writer.ring_encoder;
    if (!encoder->size || vms__file_use(&recording->writer.ring, append_to_ring, recording) != 0)
        vms__lose(&recording->notes, VMS__LOSS_RING, vms__max(encoder->size, 1));
    encoder->size = 0;
}

static void write_new_events(vms_thread *thread, vms__trace_buffer *buffer) {
    vms_recording *recording = thread->recording;
    bool to_ring = recording->options->trace_ring;
    vms__encoder *encoder =
        to_ring ? &recording->writer.ring_encoder : &recording->writer.sink.encoder;
    uint32_t committed = VMS__ACQUIRE(buffer->committed);
    if (committed == buffer->written)
        return;
    vms__chunk_begin(encoder, VMS__CHUNK_TRACE);
    VMS__ROW(encoder, thread->id, buffer->index, buffer->written);
    vms__chunk_raw(encoder, buffer->bytes + buffer->written, committed - buffer->written);
    vms__chunk_end(encoder, true);
    buffer->written = committed;
    if (to_ring)
        write_to_ring(recording);
    else if (recording->writer.sink.outlet && encoder->size > 256 << 10)
        vms__sink_write(&recording->writer.sink);
}

void vms__trace_write(vms_recording *recording, vms_thread *threads, bool unfinished) {
    for (vms_thread *thread = threads; thread; thread = thread->next) {
        if (!vms__thread_is_in_stream(thread))
            continue;
        vms__trace_buffer *buffer = VMS__ACQUIRE(thread->trace.oldest);
        /* A thread may fill buffers as fast as they are written, so the round has a bound. */
        uint32_t left = VMS__PEEK(recording->trace_buffers) + 8;
        for (vms__trace_buffer *next; buffer && left && (next = VMS__ACQUIRE(buffer->next));
             buffer = next, left--) {
            write_new_events(thread, buffer);
            VMS__POKE(thread->trace.oldest, next);
            free(buffer);
            VMS__ADD(recording->trace_buffers, -1);
        }
        if (buffer && unfinished)
            write_new_events(thread, buffer);
    }
    write_clock_pair(recording, vms__moment(recording), vms_now_ns());
}

void vms__trace_free_buffers(vms_thread *thread) {
    vms__trace_buffer *last = thread->trace.buffer;
    if (last && thread->id && !thread->recording->options->trace_ring)
        VMS__ADD(thread->recording->trace_bytes,
                 (uint64_t)last->committed - VMS__TRACE_BUFFER_SIZE);
    for (vms__trace_buffer *buffer = thread->trace.oldest, *next; buffer; buffer = next) {
        next = buffer->next;
        free(buffer);
    }
    thread->trace = (vms__thread_trace){0};
}
