/* Reads a profile's bytes, sorts its chunks into streams, and takes fields from their rows. */
#ifndef VMSCOPE_READ_STREAMS_H
#define VMSCOPE_READ_STREAMS_H

#include "read/stream_index.h"

/* The contents of a file or a pipe. Errors are in the MODEL_ERROR domain, here and below. */
GBytes *profile_bytes(const char *path, GError **error);

/* Fails on bytes that are empty, foreign, too new or past a limit. The index points into them. A
 * `memory_cap` of 0 is what the system allows. Clear the index also after a failure. */
bool streams_open(stream_index *index, const void *bytes, size_t size, const char *name,
                  uint64_t memory_cap, GError **error);
void streams_clear(stream_index *index);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(stream_index, streams_clear)

/* The first chunk of that type, or NULL. */
const vms__chunk *stream_chunk(const file_stream *stream, vms__chunk_type type);

/* The first row of a chunk, which may be NULL. */
static inline vms__span chunk_first_row(const vms__chunk *chunk) {
    static const uint8_t nothing;
    vms__span payload = chunk ? chunk->payload : (vms__span){&nothing, &nothing};
    return vms__take_span(&payload);
}

/* A field that may be unavailable, which gives UINT64_MAX. */
static inline uint64_t take_optional(vms__span *row) { return vms__take_number(row) - 1; }

/* A field that a recorder keeps in 32 bits. A larger one gives 0. */
static inline uint32_t take_small(vms__span *row) {
    uint64_t value = vms__take_number(row);
    return value > UINT32_MAX ? 0 : (uint32_t)value;
}

/* How the `losses` table names damage. */
#define LOSS_DAMAGED_BYTES "damaged bytes of the file"
#define LOSS_MISSING_CHUNKS "chunks missing from the file"

#endif
