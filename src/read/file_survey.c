#include "read/file_survey.h"

#include "read/process.h"

enum { FIELDS_BEFORE_REALTIME = 4 };

static void widen_to_stream(model_span *span, const file_stream *stream) {
    vms__span header = chunk_first_row(stream_chunk(stream, VMS__CHUNK_STREAM));
    for (int field = 0; field < FIELDS_BEFORE_REALTIME; field++)
        vms__take_number(&header);
    uint64_t start_ns = vms__take_number(&header);
    if (!start_ns)
        return;
    span->start_ns = MIN(span->start_ns, start_ns);
    span->end_ns = MAX(span->end_ns, start_ns);
    ROWS_EACH(const vms__chunk, chunk, &stream->chunks) {
        vms__chunk_type type = chunk->header.type;
        if (type != VMS__CHUNK_INTERVAL && type != VMS__CHUNK_END)
            continue;
        for (vms__span payload = chunk->payload, row; vms__take_row(&payload, &row);) {
            uint64_t ns =
                type == VMS__CHUNK_END ? vms__take_number(&row) : decode_interval(row).end_ns;
            span->end_ns = MAX(span->end_ns, start_ns + ns);
        }
    }
}

static void copy_stream(GString *chunks, const file_stream *stream) {
    ROWS_EACH(const vms__chunk, chunk, &stream->chunks)
    g_string_append_len(chunks, (const char *)chunk->payload.at - VMS__CHUNK_HEADER_SIZE,
                        (gssize)chunk->header.length + VMS__CHUNK_HEADER_SIZE);
}

bool survey_file(GBytes *bytes, const char *name, GString *chunks, file_survey *found,
                 GError **error) {
    g_auto(stream_index) index = {0};
    if (!streams_open(&index, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), name,
                      UINT64_MAX, error))
        return false;
    *found = (file_survey){.span = {.start_ns = UINT64_MAX},
                           .damaged_bytes = index.scan.damaged_bytes,
                           .is_only_cut_short =
                               index.scan.ends_damaged && index.scan.damaged_places == 1};
    ROWS_EACH(const file_stream, stream, &index.streams) {
        widen_to_stream(&found->span, stream);
        if (chunks)
            copy_stream(chunks, stream);
    }
    return true;
}
