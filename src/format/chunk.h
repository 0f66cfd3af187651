/* A chunk's header, and the rows of its payload as a reader sees them. */
#ifndef VMSCOPE_FORMAT_CHUNK_H
#define VMSCOPE_FORMAT_CHUNK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "format/format.h"
#include "format/varint.h"

typedef struct vms__chunk_header {
    uint16_t type;
    uint16_t version;
    uint64_t stream;
    uint32_t sequence;
    uint32_t length;
    uint32_t checksum; /* Of the payload. */
} vms__chunk_header;

/* Both take VMS__CHUNK_HEADER_SIZE bytes. Reading is false unless they are a sound header. */
void vms__chunk_header_put(uint8_t *bytes, const vms__chunk_header *header);
bool vms__chunk_header_get(const uint8_t *bytes, vms__chunk_header *header);

/* What is left to read of a payload, a row or a text. */
typedef struct vms__span {
    const uint8_t *at;
    const uint8_t *end;
} vms__span;

/* The next field. Past the end of the row it is 0. */
static inline uint64_t vms__take_number(vms__span *row) {
    return vms__varint_get(&row->at, row->end);
}

/* The next text of a row, or the next row of a payload. It never reaches past `from`. */
static inline vms__span vms__take_span(vms__span *from) {
    uint64_t length = vms__take_number(from);
    size_t left = (size_t)(from->end - from->at);
    vms__span taken = {from->at, from->at + (length < left ? length : left)};
    from->at = taken.end;
    return taken;
}

static inline bool vms__take_row(vms__span *payload, vms__span *row) {
    if (payload->at == payload->end)
        return false;
    *row = vms__take_span(payload);
    return true;
}

#endif
