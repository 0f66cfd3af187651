#include "merge/merge.h"

#include <stdlib.h>

#include "merge/compact.h"
#include "read/limits.h"
#include "read/model.h"
#include "stream/ring_path.h"

typedef struct fresh_id {
    uint64_t old;
    uint64_t fresh;
} fresh_id;

typedef struct merger {
    FILE *out;
    const char *path;
    stream_index *index;
    row_set ids;
    bool damage_reported;
    uint64_t stream; /* The id of the stream that is being written. */
    uint32_t sequence;
} merger;

/* Runs and streams share one map, since a run chunk's stream has the run's id. */
static uint64_t fresh_id_for(merger *merge, uint64_t old) {
    uint64_t random = (uint64_t)g_random_int() << 32 | g_random_int() | 1;
    return ((fresh_id *)rows_add(&merge->ids, &(fresh_id){old, random}))->fresh;
}

static void copy_chunk(merger *merge, const vms__chunk *chunk) {
    vms__chunk_header header = chunk->header;
    header.stream = merge->stream;
    header.sequence = merge->sequence++;
    uint8_t bytes[VMS__CHUNK_HEADER_SIZE];
    vms__chunk_header_put(bytes, &header);
    fwrite(bytes, sizeof bytes, 1, merge->out);
    fwrite(chunk->payload.at, header.length, 1, merge->out);
}

/* Chunks that the encoder dropped leave a gap in the sequence, which a reader reports. */
static void copy_encoded(merger *merge, vms__encoder *encoder) {
    vms__scanner scanner = vms__scan_begin(encoder->bytes, encoder->size);
    for (vms__chunk chunk; vms__scan_next(&scanner, &chunk);)
        copy_chunk(merge, &chunk);
    merge->sequence += encoder->dropped_chunks;
    free(encoder->bytes);
}

static void copy_with_fresh_ids(merger *merge, const vms__chunk *chunk, const char *fields) {
    vms__span row = chunk_first_row(chunk);
    vms__encoder encoder = {0};
    vms__chunk_begin(&encoder, chunk->header.type);
    vms__row_begin(&encoder);
    for (const char *field = fields; *field; field++) {
        if (*field == 't') {
            vms__span text = vms__take_span(&row);
            vms__row_bytes(&encoder, text.at, (size_t)(text.end - text.at));
            continue;
        }
        uint64_t value = vms__take_number(&row);
        bool is_id = *field == 'r' || (*field == 's' && value);
        VMS__NUMBERS(&encoder, is_id ? fresh_id_for(merge, value) : value);
    }
    row_end_with(&encoder, row);
    vms__chunk_end(&encoder, true);
    copy_encoded(merge, &encoder);
}

static void add_loss(merger *merge, const char *what, uint64_t count) {
    vms__encoder encoder = {0};
    vms__encode_loss(&encoder, count, what);
    copy_encoded(merge, &encoder);
}

/* The ring's chunks carry the old stream id, so they move into the profile itself. */
static void copy_ring(merger *merge, const file_stream *stream, const vms__chunk *reference) {
    vms__span row = chunk_first_row(reference), text = vms__take_span(&row);
    g_autofree char *file = g_strndup((const char *)text.at, (size_t)(text.end - text.at));
    g_autofree char *path = vms__ring_path(merge->path, file);
    g_autoptr(GBytes) bytes = path ? profile_bytes(path, NULL) : NULL;
    g_auto(stream_index) ring = {0};
    const file_stream *trace = NULL;
    if (bytes &&
        streams_open(&ring, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), path, 0, NULL))
        trace = rows_find(&ring.streams, stream);
    if (!trace) {
        add_loss(merge, "trace rings that could not be read", 1);
        return;
    }
    ROWS_EACH(const vms__chunk, chunk, &trace->chunks)
    if (chunk->header.type == VMS__CHUNK_TRACE)
        copy_chunk(merge, chunk);
}

static uint64_t size_of_compactable(const file_stream *stream) {
    uint64_t size = 0;
    ROWS_EACH(const vms__chunk, chunk, &stream->chunks)
    if (compact_replaces(chunk->header.type))
        size += VMS__CHUNK_HEADER_SIZE + chunk->header.length;
    return size;
}

static void copy_stream(merger *merge, const file_stream *stream) {
    merge->stream = fresh_id_for(merge, stream->id);
    merge->sequence = 0;
    vms__encoder compacted = {0};
    compact_stream(&compacted, stream, merge->index);
    /* A short stream has little to sum. If compacting does not make it smaller, it is copied as it
     * is, and keeps its intervals. */
    bool compacts = !compacted.dropped_chunks && compacted.size < size_of_compactable(stream);

    ROWS_EACH(const vms__chunk, chunk, &stream->chunks) {
        vms__chunk_type type = chunk->header.type;
        if (type == VMS__CHUNK_RUN)
            copy_with_fresh_ids(merge, chunk, VMS__RUN_FIELDS);
        else if (type == VMS__CHUNK_STREAM)
            copy_with_fresh_ids(merge, chunk, VMS__STREAM_FIELDS);
        else if (type != VMS__CHUNK_RING && type != VMS__CHUNK_END &&
                 !(compacts && compact_replaces(type)))
            copy_chunk(merge, chunk);
    }
    if (compacts)
        copy_encoded(merge, &compacted);
    else
        free(compacted.bytes);

    const vms__chunk *ring = stream_chunk(stream, VMS__CHUNK_RING);
    if (ring)
        copy_ring(merge, stream, ring);
    if (stream->is_process && !merge->damage_reported) {
        add_loss(merge, LOSS_DAMAGED_BYTES, merge->index->scan.damaged_bytes);
        add_loss(merge, LOSS_MISSING_CHUNKS, merge->index->missing_chunks);
        merge->damage_reported = true;
    }
    ROWS_EACH(const vms__chunk, chunk, &stream->chunks)
    if (chunk->header.type == VMS__CHUNK_END)
        copy_chunk(merge, chunk);
}

bool merge_append(FILE *out, stream_index *index, const char *path, GError **error) {
    merger merge = {
        .out = out, .path = path, .index = index, .ids = KEYED_ROWS(fresh_id, old, NULL)};
    ROWS_EACH(const file_stream, stream, &index->streams)
    if (limits_fit(index))
        copy_stream(&merge, stream);
    rows_clear(&merge.ids);
    return limits_check_memory(index, path, error);
}
