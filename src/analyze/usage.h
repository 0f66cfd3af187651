/* What processes use of the machine, over the intervals that the model has of them. */
#ifndef VMSCOPE_ANALYZE_USAGE_H
#define VMSCOPE_ANALYZE_USAGE_H

#include "read/model.h"

typedef struct process_usage {
    uint64_t elapsed_ns; /* 0 if the model has no interval of it. */
    double cores;        /* CPU time over the longest `elapsed_ns` of any process. */
    /* At its last interval. MODEL_UNKNOWN if that was not measured, or the process has ended. */
    uint64_t resident_bytes;
    uint64_t heap_bytes;
    double resident_change; /* Since its first interval, in bytes; or NAN. */
} process_usage;

/* One for each process, and then their sum; for g_free. The sum has the longest `elapsed_ns`. */
process_usage *usage_of(const model *profile);

/* The collector's part of the CPU time, or NAN if it was not seen. */
double usage_collector_share(const model *profile, bool *estimated);

#endif
