/* Numbers as bits, in the form that docs/format.md calls N(k). One function serves to write and to
 * read, so that the two cannot drift apart: it returns what it wrote, or what it read. */
#ifndef VMSCOPE_FORMAT_BITS_H
#define VMSCOPE_FORMAT_BITS_H

#include "format/chunk.h"
#include "format/encode.h"

typedef struct vms__bit_coder {
    vms__encoder *out; /* NULL when reading. */
    vms__span in;
    uint8_t byte;
    unsigned bits; /* Of `byte`: those written, or those left to read. */
    bool is_broken;
} vms__bit_coder;

static inline bool vms__code_bit(vms__bit_coder *coder, bool bit) {
    if (coder->out) {
        coder->byte |= (uint8_t)(bit << (7 - coder->bits));
        if (++coder->bits == 8) {
            vms__chunk_raw(coder->out, &coder->byte, 1);
            coder->byte = 0;
            coder->bits = 0;
        }
        return bit;
    }
    if (!coder->bits) {
        coder->is_broken |= coder->in.at == coder->in.end;
        coder->byte = coder->is_broken ? 0 : *coder->in.at++;
        coder->bits = 8;
    }
    return coder->byte >> --coder->bits & 1;
}

/* A 1 for each bit that the number has above its `low` ones, a 0, and then all but that top bit. */
static inline uint64_t vms__code_number(vms__bit_coder *coder, uint64_t value, unsigned low) {
    unsigned wanted = value >> low ? 64 - (unsigned)__builtin_clzll(value) : low, width = low;
    while (width < 64 && vms__code_bit(coder, width < wanted))
        width++;
    uint64_t result = width > low;
    for (unsigned at = width - (width > low); at--;)
        result = result << 1 | vms__code_bit(coder, value >> at & 1);
    return result;
}

static inline uint64_t vms__code_step(vms__bit_coder *coder, uint64_t value, uint64_t from,
                                      unsigned low) {
    return from + vms__unzigzag(vms__code_number(coder, vms__zigzag(value - from), low));
}

/* Fills the last byte that was written. */
static inline void vms__code_end(vms__bit_coder *coder) {
    while (coder->bits)
        vms__code_bit(coder, false);
}

#endif
