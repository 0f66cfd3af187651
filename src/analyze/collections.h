/* The totals of a profile's collections. A thread that only helped adds no count and no time. */
#ifndef VMSCOPE_ANALYZE_COLLECTIONS_H
#define VMSCOPE_ANALYZE_COLLECTIONS_H

#include "read/model.h"

/* A figure that the runtime does not report is NAN. */
typedef struct collection_totals {
    double count;
    double full;
    double time_ns;
    double longest_pause_ns;
    double cleared_bytes;
    /* The elapsed time of the processes that collected, added up. `time_ns` is a part of this. */
    double elapsed_ns;
    bool estimated;
} collection_totals;

collection_totals collection_totals_of(const model *profile);

#endif
