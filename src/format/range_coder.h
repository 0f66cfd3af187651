/* Numbers in a code that learns how often each comes, as docs/format.md describes. As in bits.h,
 * one function serves to write and to read. */
#ifndef VMSCOPE_FORMAT_RANGE_CODER_H
#define VMSCOPE_FORMAT_RANGE_CODER_H

#include "format/chunk.h"
#include "format/encode.h"

/* The chance of a 1, in 65,536ths above one half, and how many bits it has been learnt from. */
typedef struct vms__odds {
    int16_t lean;
    uint16_t seen;
} vms__odds;

enum { VMS__LEARNT_BITS = 3 };

/* What has been learnt of one field. All zero knows nothing. */
typedef struct vms__number_model {
    vms__odds
        widths[64]; /* The first tells 0 from other numbers, and the rest are a binary tree. */
    vms__odds top_bits[64][1 << VMS__LEARNT_BITS];
} vms__number_model;

typedef struct vms__range_coder {
    vms__encoder *out; /* NULL when reading. */
    vms__span in;
    uint32_t low, high, code;
    bool is_broken; /* The bytes to read have run out. */
} vms__range_coder;

vms__range_coder vms__range_write(vms__encoder *out);
vms__range_coder vms__range_read(vms__span in);

/* Returns what it wrote, or what it read. */
uint64_t vms__range_number(vms__range_coder *coder, vms__number_model *model, uint64_t value);

/* Writes the last bytes. */
void vms__range_end(vms__range_coder *coder);

#endif
