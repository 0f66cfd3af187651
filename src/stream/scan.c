#include "stream/scan.h"

#include <string.h>

#include "format/crc32.h"

enum { MARKER_SIZE = sizeof VMS__CHUNK_MARKER - 1 };

vms__scanner vms__scan_begin(const void *bytes, size_t size) {
    const uint8_t *start = bytes;
    /* Checksums that fail have a budget, because a file of good headers with bad payloads would
     * take quadratic time. */
    return (vms__scanner){.rest = {start, size ? start + size : start},
                          .budget = 4 * (uint64_t)size + VMS__CHUNK_MAX_PAYLOAD};
}

static bool chunk_at(vms__scanner *scanner, const uint8_t *at, vms__chunk *chunk) {
    size_t left = (size_t)(scanner->rest.end - at);
    if (left < VMS__CHUNK_HEADER_SIZE || !vms__chunk_header_get(at, &chunk->header))
        return false;
    uint32_t length = chunk->header.length;
    if (length > left - VMS__CHUNK_HEADER_SIZE || length > scanner->budget)
        return false;
    chunk->payload.at = at + VMS__CHUNK_HEADER_SIZE;
    chunk->payload.end = chunk->payload.at + length;
    if (vms__crc32(chunk->payload.at, length) == chunk->header.checksum)
        return true;
    scanner->budget -= length;
    return false;
}

bool vms__scan_next(vms__scanner *scanner, vms__chunk *chunk) {
    const uint8_t *at = scanner->rest.at;
    const uint8_t *end = scanner->rest.end;
    while (at != end && !chunk_at(scanner, at, chunk)) {
        at = memmem(at + 1, (size_t)(end - at - 1), VMS__CHUNK_MARKER, MARKER_SIZE);
        if (!at)
            at = end;
    }
    if (at != scanner->rest.at) {
        scanner->damaged_places++;
        scanner->damaged_bytes += (uint64_t)(at - scanner->rest.at);
        scanner->ends_damaged = at == end;
    }
    if (at != end && chunk->header.version > VMS__FORMAT_VERSION) {
        scanner->newer_version = chunk->header.version;
        at = end;
    }
    scanner->rest.at = at == end ? end : chunk->payload.end;
    return at != end;
}
