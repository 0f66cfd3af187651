/* How often each region ran, how long that took, and where its slowest runs differ. */
#ifndef VMSCOPE_ANALYZE_REGIONS_H
#define VMSCOPE_ANALYZE_REGIONS_H

#include "analyze/blame.h"

enum { REGION_SLOWEST = 5 };

/* Of the runs that have ended. Any figure may be MODEL_UNKNOWN: version 1 of the format has no
 * durations. A percentile is the mean of the runs within 6% of it. */
typedef struct region_summary {
    uint32_t function;
    uint64_t count;
    uint64_t total_ns;
    uint64_t p50_ns;
    uint64_t p99_ns;
    uint64_t max_ns;
    uint64_t cpu_ns; /* This and the next field include the runs that have not ended. */
    uint64_t await_ns;
    bool estimated; /* The filter's stretch splits an update of the file. */
    uint32_t slowest_count;
    uint32_t slowest[REGION_SLOWEST]; /* Instances of the model, the slowest first. */
} region_summary;

/* A new array of region_summary, the one with the most time first. */
GArray *regions_of(const model *profile);

/* The time that one line took in one state, for each run on average. */
typedef struct region_cost {
    uint32_t region; /* An index into the summaries. */
    blame at; /* Its function is MODEL_NONE for short awaits that the recorder added together. */
    uint32_t state;
    double slowest_ns;
    double others_ns; /* NAN if the slowest runs are all that there are. */
} region_cost;

/* A new array of region_cost: by region, and then by how much more it took in the slowest runs. */
GArray *regions_costs(const model *profile, const GArray *summaries);

#endif
