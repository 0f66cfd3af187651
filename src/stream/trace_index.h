/* What a reader knows of a profile once it is open: names, clocks, and where the trace lies. */
#ifndef VMSCOPE_STREAM_TRACE_INDEX_H
#define VMSCOPE_STREAM_TRACE_INDEX_H

#include <vmscope/map.h>
#include <vmscope/reader.h>

#include "base/support.h"
#include "format/encode.h"
#include "stream/scan.h"

/* A piece is one trace chunk, which holds a part of one of a thread's buffers. */
typedef struct vms__piece {
    uint64_t position; /* Of its header in the file. */
    uint64_t buffer;
    uint64_t offset;
    uint64_t first_ticks; /* Meaningful at offset 0 only. */
    uint32_t process;
    uint32_t thread;
    uint32_t length; /* Of the payload. */
    /* It is checked again when the piece is read, because a ring can be overwritten after it was
     * indexed. */
    uint32_t checksum;
    int file;
} vms__piece;

typedef struct vms__process {
    vms_process_info info;
    uint64_t run;
    uint64_t monotonic_ns;
    vms_clock_pair *clock;
    size_t clock_capacity;
    uint32_t next_sequence;
    char *runtime;
    char *ring;
    int ring_file; /* -1 for none. */
} vms__process;

typedef struct vms__name {
    struct vms__name *older; /* Replaced names stay, since callers may still hold their text. */
    vms_fn_info info;
    uint32_t sequence; /* Of its chunk, so that a repeat of an older one does not replace it. */
    char text[];
} vms__name;

struct vms_reader {
    char *path;
    int file;
    uint64_t damaged_bytes;

    vms__process *processes;
    uint32_t process_count;
    size_t process_capacity;
    vms_map process_of_stream;

    vms__piece *pieces; /* By process, thread, buffer and offset. */
    size_t piece_count;
    size_t piece_capacity;

    vms_map names;
    vms__name *newest_name;
    vms__encoder unsaved_names;
};

vms_status vms__reader_no_memory(const vms_reader *reader);

/* Notes what a chunk says. It starts at `position` in `file`. False without memory. */
bool vms__reader_index(vms_reader *reader, const vms__chunk *chunk, int file, uint64_t position);

/* Defines or replaces a name of the sort that chunks like `source` hold. `info` gives a function's
 * kind and line. Empty texts become NULL. False without memory. */
bool vms__reader_define(vms_reader *reader, uint32_t process, const vms__chunk_header *source,
                        uint32_t id, vms_fn_info info, vms__span name, vms__span file);

#endif
