/* As stream/scan.h, for a file that is read a chunk at a time. It is not mapped, because a running
 * recorder shortens its ring file, and touching the lost part of a mapping is fatal. */
#ifndef VMSCOPE_STREAM_FILE_SCAN_H
#define VMSCOPE_STREAM_FILE_SCAN_H

#include "stream/scan.h"

typedef struct vms__file_scanner {
    int file;
    uint64_t size;
    uint64_t position; /* Of the header of the chunk given last. */
    uint64_t next;
    uint64_t sound_bytes;
    uint64_t budget; /* Bytes that may still be spent on checksums that fail. */
    uint8_t *window; /* A buffer from malloc, which the caller frees. */
    size_t window_capacity;
    size_t window_size;
    uint64_t window_start;
    int error; /* An errno value that ended the scan. */
} vms__file_scanner;

vms__file_scanner vms__file_scan_begin(int file, uint64_t size);

/* Gives the next chunk whose checksums are right. It is valid until the next call. False at the
 * end. */
bool vms__file_scan_next(vms__file_scanner *scanner, vms__chunk *chunk);

#endif
