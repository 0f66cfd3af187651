#include "record/output/sink.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "format/chunk.h"
#include "os/file.h"
#include "record/output/disk_work.h"
#include "record/output/profile_file.h"

enum { LONGEST_BACKLOG = 64 << 20 };

/* A chunk that was written in part is kept whole, and a reader skips the torn copy. */
static void forget_written(vms__encoder *encoder, size_t written) {
    size_t whole = written == encoder->size ? written : 0;
    vms__chunk_header header;
    while (whole < written && vms__chunk_header_get(encoder->bytes + whole, &header) &&
           whole + VMS__CHUNK_HEADER_SIZE + header.length <= written)
        whole += VMS__CHUNK_HEADER_SIZE + header.length;
    encoder->size -= whole;
    memmove(encoder->bytes, encoder->bytes + whole, encoder->size);
    /* Growing a buffer takes the malloc lock of the thread that first asked for it. The writer must
     * not need a program thread's, which a signal handler may have interrupted. */
    if (!encoder->size) {
        free(encoder->bytes);
        encoder->bytes = NULL;
        encoder->capacity = 0;
    }
}

/* Whether a chunk says what the stream is. Such chunks are kept when the backlog is dropped: they
 * are small, and could not be written again. */
static bool describes_the_stream(vms__chunk_type type) {
    return type == VMS__CHUNK_STREAM || type == VMS__CHUNK_META || type == VMS__CHUNK_NOTES ||
           type == VMS__CHUNK_LOSSES || type == VMS__CHUNK_RING || type == VMS__CHUNK_END;
}

static void drop_backlog(vms__sink *sink) {
    vms__encoder *encoder = &sink->encoder;
    size_t backlog = encoder->size, kept = 0;
    vms__chunk_header header;
    for (size_t at = 0, size; at < backlog && vms__chunk_header_get(encoder->bytes + at, &header);
         at += size) {
        size = VMS__CHUNK_HEADER_SIZE + header.length;
        if (describes_the_stream(header.type) && kept + size < LONGEST_BACKLOG / 2) {
            memmove(encoder->bytes + kept, encoder->bytes + at, size);
            kept += size;
        }
    }
    encoder->size = kept;
    vms__encode_loss(encoder, backlog - kept, "bytes of profile that could not be written");
    sink->lost_data = true;
    sink->drops++;
}

vms_status vms__sink_write(vms__sink *sink) {
    vms__encoder *encoder = &sink->encoder;
    uint32_t dropped = encoder->dropped_chunks;
    if (dropped) {
        vms__encode_loss(encoder, dropped, "chunks of profile, for lack of memory");
        encoder->dropped_chunks = encoder->dropped_chunks == dropped ? 0 : encoder->dropped_chunks;
        sink->lost_data = true;
    }
    vms_status status = VMS_OK;
    if (sink->outlet && encoder->size) {
        size_t written = 0;
        vms__disk_work_begin();
        status = sink->outlet->kind->write(sink->outlet, encoder->bytes, encoder->size, &written);
        vms__disk_work_end();
        forget_written(encoder, written);
    }
    if (encoder->size > LONGEST_BACKLOG + (sink->outlet ? 0 : sink->memory_limit))
        drop_backlog(sink);
    /* The profile cannot say that it failed to be written, so this is the one message that goes to
     * standard error. */
    if (status != VMS_OK && !sink->complained)
        vms__complain(vms_error());
    sink->complained |= status != VMS_OK;
    return status;
}

void vms__sink_begin(vms__sink *sink) {
    if (sink->outlet)
        sink->outlet->kind->begin(sink->outlet);
}

void vms__sink_end(vms__sink *sink) {
    if (sink->outlet)
        sink->outlet->kind->end(sink->outlet);
}

vms_status vms__sink_save(vms__sink *sink, const char *path) {
    if (sink->outlet)
        return sink->outlet->kind->copy(sink->outlet, path);
    vms_status status = vms__profile_file_create(path, false, &sink->run_id, &sink->outlet);
    return status == VMS_OK ? vms__sink_write(sink) : status;
}

void vms__sink_free(vms__sink *sink) {
    if (sink->outlet)
        sink->outlet->kind->close(sink->outlet);
    free(sink->encoder.bytes);
    *sink = (vms__sink){0};
}
