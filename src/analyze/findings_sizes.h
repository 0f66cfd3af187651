/* The sizes of each process over time, for the rules about memory that grows. */
#ifndef VMSCOPE_ANALYZE_FINDINGS_SIZES_H
#define VMSCOPE_ANALYZE_FINDINGS_SIZES_H

#include "analyze/findings_rule.h"

/* A series is judged in this many parts. */
enum { SERIES_PARTS = 3 };

typedef GArray series; /* Of uint64_t, in order of time. */

static inline series *series_new(void) { return g_array_new(FALSE, FALSE, sizeof(uint64_t)); }
static inline uint64_t first_of(const series *sizes) { return g_array_index(sizes, uint64_t, 0); }
static inline uint64_t last_of(const series *sizes) {
    return g_array_index(sizes, uint64_t, sizes->len - 1);
}
static inline uint64_t excess(uint64_t a, uint64_t b) { return a - MIN(a, b); }

/* What each process's timeline and collections say of its size after start-up. */
typedef struct process_sizes {
    series *resident, *heap, *collected;
    uint64_t last_collection_ns;
    uint64_t peak_resident, first_resident;
    const model_interval *steepest; /* The interval in which the peak rose most. */
    uint64_t steepest_rise;
    const model_census *peak;
    uint64_t profiler_bytes; /* A bound on what the profiler itself kept. */
} process_sizes;

/* Garbage makes any one size noisy, so this compares the least of each part of the series. A cache
 * that fills and then stays full stops rising. Gives the rise of those floors, or 0. */
uint64_t steady_rise(const series *sizes);

uint64_t largest_of(const series *sizes);

/* Empty where a filter keeps only a part of each process's objects. */
GArray *sizes_of_processes(const inquiry *in);

uint64_t resident_rise(const process_sizes *sizes);

/* How much of the resident memory the heap can account for, or MODEL_UNKNOWN. An allocator may
 * waste as much as it holds. */
uint64_t explained_bytes(const process_sizes *sizes);

#endif
