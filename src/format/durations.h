/* The buckets that a region's durations are counted in: 16 for each doubling. */
#ifndef VMSCOPE_FORMAT_DURATIONS_H
#define VMSCOPE_FORMAT_DURATIONS_H

#include <stdint.h>

/* `ns` is above 0. Longer durations have higher numbers. */
static inline uint32_t vms__duration_bucket(uint64_t ns) {
    int zeros = __builtin_clzll(ns);
    return (uint32_t)(63 - zeros) << 4 | (uint32_t)(ns << zeros >> 59 & 15);
}

#endif
