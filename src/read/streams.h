/* A profile's bytes, and its sound chunks sorted into streams. */
#ifndef VMSCOPE_READ_STREAMS_H
#define VMSCOPE_READ_STREAMS_H

#include "read/rows.h"
#include "stream/scan.h"

typedef struct file_stream {
    uint64_t id;
    uint64_t run_before; /* The id of the last run chunk before it, for when its header is lost. */
    bool is_process;     /* False if it holds only a run chunk, or chunks of unknown types. */
    row_set chunks;      /* vms__chunk, in sequence, each once. */
} file_stream;

typedef struct stream_index {
    row_set streams;     /* file_stream, in order of appearance. */
    vms__scanner scan;   /* At its end, so it tells of damage. */
    GPtrArray *unpacked; /* Holds the chunks that packed ones stand for. */
    uint64_t missing_chunks;
    uint64_t memory_cap;
    uint64_t spent; /* Bytes of records so far, which limits.h holds against the cap. */
    bool exhausted; /* The cap was reached at some point, so something was left out. */
} stream_index;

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
