/* Walks the chunks of a profile in memory, and finds the next good one after damage. */
#ifndef VMSCOPE_STREAM_SCAN_H
#define VMSCOPE_STREAM_SCAN_H

#include "format/chunk.h"

typedef struct vms__chunk {
    vms__chunk_header header;
    vms__span payload; /* The header's bytes lie just before it. */
} vms__chunk;

typedef struct vms__scanner {
    vms__span rest;
    uint64_t damaged_places; /* How many runs of bytes have been skipped so far. */
    uint64_t damaged_bytes;
    bool ends_damaged;      /* The last skipped bytes reach the end, so the file was cut short. */
    uint16_t newer_version; /* If not 0, the scan ended at a chunk of this unknown version. */
    uint64_t budget;        /* Bytes that may still be spent on checksums that fail. */
} vms__scanner;

vms__scanner vms__scan_begin(const void *bytes, size_t size);

/* Gives the next chunk whose checksums are right, of any type, repeats included. False at the
 * end. */
bool vms__scan_next(vms__scanner *scanner, vms__chunk *chunk);

#endif
