/* The packed forms of a samples chunk, which docs/format.md describes. Most fields of a row repeat
 * those of an earlier one, and then take a few bits. */
#ifndef VMSCOPE_FORMAT_PACKED_SAMPLES_H
#define VMSCOPE_FORMAT_PACKED_SAMPLES_H

#include "format/chunk.h"
#include "format/encode.h"

enum { VMS__MOST_PACKED_ROWS = 8192, VMS__OFF_CPU_STEP_NS = 1 << 14 };

/* A row with its own values, and not their differences from the row before. */
typedef struct vms__sample_row {
    struct vms__sample_site {
        uint64_t node, place, state, tier, phase, holder, library;
    } site;
    struct vms__sample_weight {
        uint64_t cpu_ns, count;
    } weight;
    uint64_t end_ms;
    uint64_t off_cpu_ns; /* Multiples of VMS__OFF_CPU_STEP_NS are cheap. */
    uint64_t instances[VMS__SAMPLE_INSTANCES];
} vms__sample_row;

/* Adds the fields of the plain form, up to `library`, to the open row. */
void vms__sample_row_put(vms__encoder *encoder, const vms__sample_row *row,
                         const vms__sample_row *before);

/* Appends a whole chunk of at most VMS__MOST_PACKED_ROWS. */
void vms__samples_pack(vms__encoder *encoder, uint64_t thread, const vms__sample_row *rows,
                       size_t count);

/* The plain rows of a samples chunk, without its head. They may lie in `*storage`, which is for
 * free. Packed rows that make no sense, and all after them, are left out. */
vms__span vms__samples_plain(vms__span payload, void **storage);

#endif
