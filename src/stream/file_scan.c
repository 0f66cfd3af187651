#include "stream/file_scan.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/support.h"
#include "format/crc32.h"

enum { LEAST_WINDOW = 256 << 10 };

vms__file_scanner vms__file_scan_begin(int file, uint64_t size) {
    return (vms__file_scanner){
        .file = file, .size = size, .budget = 4 * size + VMS__CHUNK_MAX_PAYLOAD};
}

/* The `count` bytes at the scanner's position, or NULL if the file lacks them. */
static const uint8_t *bytes_at_position(vms__file_scanner *scanner, size_t count) {
    if (scanner->position + count > scanner->size)
        return NULL;
    if (scanner->position + count > scanner->window_start + scanner->window_size) {
        size_t wanted = vms__min(vms__max(count, LEAST_WINDOW), scanner->size - scanner->position);
        ssize_t got = -1;
        errno = ENOMEM;
        if (VMS__RESERVE(scanner->window, scanner->window_capacity, wanted))
            got = pread(scanner->file, scanner->window, wanted, (off_t)scanner->position);
        scanner->error = got < 0 ? errno : 0;
        scanner->window_start = scanner->position;
        scanner->window_size = got < 0 ? 0 : (size_t)got;
        if (scanner->window_size < wanted)
            scanner->size = scanner->position + scanner->window_size;
        if (scanner->window_size < count)
            return NULL;
    }
    return scanner->window + (scanner->position - scanner->window_start);
}

static bool payload_is_sound(vms__file_scanner *scanner, vms__chunk *chunk) {
    size_t size = VMS__CHUNK_HEADER_SIZE + (size_t)chunk->header.length;
    const uint8_t *start = size <= scanner->budget ? bytes_at_position(scanner, size) : NULL;
    if (!start)
        return false;
    chunk->payload = (vms__span){start + VMS__CHUNK_HEADER_SIZE, start + size};
    if (vms__crc32(chunk->payload.at, chunk->header.length) != chunk->header.checksum) {
        scanner->budget -= size;
        return false;
    }
    scanner->next = scanner->position + size;
    scanner->sound_bytes += size;
    return true;
}

bool vms__file_scan_next(vms__file_scanner *scanner, vms__chunk *chunk) {
    const uint8_t *header;
    for (scanner->position = scanner->next;
         (header = bytes_at_position(scanner, VMS__CHUNK_HEADER_SIZE)); scanner->position++)
        if (*header == (uint8_t)*VMS__CHUNK_MARKER &&
            vms__chunk_header_get(header, &chunk->header) && payload_is_sound(scanner, chunk))
            return true;
    return false;
}
