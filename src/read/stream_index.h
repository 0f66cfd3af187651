/* A profile's undamaged chunks, sorted into streams. streams.h builds the index. */
#ifndef VMSCOPE_READ_STREAM_INDEX_H
#define VMSCOPE_READ_STREAM_INDEX_H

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
    vms__scanner scan;   /* The scanner after the whole file, which says what was damaged. */
    GPtrArray *unpacked; /* Holds the chunks that packed ones stand for. */
    uint64_t missing_chunks;
    uint64_t memory_cap;
    uint64_t spent; /* The bytes of all records so far. limits.h compares them with `memory_cap`. */
    bool exhausted; /* The cap was reached at some point, so something was left out. */
} stream_index;

#endif
