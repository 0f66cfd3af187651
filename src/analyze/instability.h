/* Code that an optimiser keeps compiling and leaving, for the `jit` view and the findings. Each
 * list is ranked by the metric `heat`, and ends where functions have less than `least_share` of
 * it. */
#ifndef VMSCOPE_ANALYZE_INSTABILITY_H
#define VMSCOPE_ANALYZE_INSTABILITY_H

#include "analyze/tally.h"

/* The profile's CPU time in seconds, and at least 1. Limits on counts are for each of these
 * seconds, because a long run would reach any fixed count. */
double instability_seconds(const model *profile);

/* True if leaving compiled code is a cheap, everyday "exit" in these runtimes, and not a
 * "deoptimisation". */
bool instability_has_side_exits(const model *profile);

/* A function that leaves compiled code again and again. */
typedef struct unstable_function {
    uint32_t function;
    uint64_t deoptimisations; /* In it, or in what was inlined into it. */
    tally_entry guard;        /* The place and reason of most of them. */
    uint32_t culprit;         /* The function that holds most of the guards that failed. */
    const char *tier;         /* The tier that it was compiled for most often, or NULL. */
    uint64_t compilations;    /* How often it was compiled for `tier`. */
    uint64_t heat;            /* Its self value plus that of `culprit`. */
    bool starts_over;         /* It is also compiled again and again. */
} unstable_function;

/* A new array of unstable_function. Compilations with no tier do not count, since a tracing
 * compiler makes many for one function with nothing amiss. */
GArray *instability_deoptimising(const model *profile, const model_metric *heat,
                                 double least_share);

/* A new array of model_site pointers: of each function, the megamorphic site on its hottest line.
 */
GPtrArray *instability_megamorphic(const model *profile, const model_metric *heat,
                                   double least_share);

/* "more than 2 types: Circle, Square, and others", for g_free. */
char *instability_list_types(const model_site *site);

#endif
