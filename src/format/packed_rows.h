/* The packed chunk, which docs/format.md describes. It stands for a chunk of another type, bit for
 * bit, and is much smaller if the rows are alike. */
#ifndef VMSCOPE_FORMAT_PACKED_ROWS_H
#define VMSCOPE_FORMAT_PACKED_ROWS_H

#include "format/chunk.h"
#include "format/encode.h"

enum { VMS__NO_TEXTS = 0 };

/* In place of vms__chunk_end. It leaves out a chunk with nothing after its head, and packs one that
 * gains by it. Bit n of `texts` is set if field n of the rows is a text. */
void vms__chunk_end_packed(vms__encoder *encoder, uint32_t texts);

/* The type of the chunk that the payload of a packed one stands for. */
static inline vms__chunk_type vms__packed_type(vms__span payload) {
    vms__span head = vms__take_span(&payload);
    return (vms__chunk_type)(uint16_t)vms__take_number(&head);
}

/* Appends that chunk to `out`. False if the payload makes no sense, or without memory. */
bool vms__unpack(vms__span payload, vms__encoder *out);

#endif
