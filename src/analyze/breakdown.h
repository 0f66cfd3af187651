/* Where a run went: its wall time, split by what the VM was doing. */
#ifndef VMSCOPE_ANALYZE_BREAKDOWN_H
#define VMSCOPE_ANALYZE_BREAKDOWN_H

#include "read/model.h"

typedef enum breakdown_part {
    PART_SCRIPT, /* Script code in a tier that the VM does not report. */
    PART_INTERPRETER,
    PART_SPECIALISED,
    PART_COMPILED,
    PART_NATIVE,
    PART_COLLECTOR,
    PART_COMPILER,
    PART_RUNTIME, /* Other phases, and time outside any frame. */
    PART_WAITING, /* Wall time that was not CPU time. */
    PART_COUNT
} breakdown_part;

typedef struct breakdown {
    uint64_t wall_ns[PART_COUNT]; /* They add up to the wall metric's sum. */
    breakdown_part *main_part;    /* For each function, the part that has most of its time. */
    breakdown_part *kind_part; /* For each function, by its kind alone. Tiers divide PART_SCRIPT. */
} breakdown;

breakdown *breakdown_of(const model *profile);
void breakdown_free(breakdown *parts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(breakdown, breakdown_free)

const char *breakdown_part_name(breakdown_part part);
breakdown_part breakdown_part_of_tier(const model_tier *tier);

#endif
