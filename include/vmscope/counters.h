/* Named counters and histograms. They belong to the process, last as long as it does, and work
 * with no recording. A profile holds what was added while it was recording. */
#ifndef VMSCOPE_COUNTERS_H
#define VMSCOPE_COUNTERS_H

#include "base.h"

VMS_BEGIN_API

/* The fields are private. */
typedef struct vms_counter {
    uint64_t value;
    uint32_t enabled;
} vms_counter;

/* The counter of that group and name, made on first use; NULL without memory. A unit is a word
 * such as "count", "bytes" or "ns". A new group is switched on. */
VMS_API vms_counter *vms_counter_intern(const char *group, const char *name,
                                        const char *description, const char *unit) VMS_OR(NULL);

/* Switches all counters of a group on or off, those made later included. */
VMS_API void vms_counter_group_enable(const char *group, bool enabled) VMS_OR_NOTHING;

/* Adds to a counter. Loses nothing across threads. Safe in signal handlers. */
static inline void vms_count(vms_counter *counter, uint64_t amount) {
    if (VMS_ENABLED && counter && __atomic_load_n(&counter->enabled, __ATOMIC_RELAXED))
        __atomic_fetch_add(&counter->value, amount, __ATOMIC_RELAXED);
}

/* Safe in signal handlers. */
static inline uint64_t vms_counter_value(const vms_counter *counter) {
    return VMS_ENABLED && counter ? __atomic_load_n(&counter->value, __ATOMIC_RELAXED) : 0;
}

typedef struct vms_histogram vms_histogram;

typedef enum vms_scale {
    VMS_SCALE_LINEAR, /* Bucket n holds the value n. */
    VMS_SCALE_LOG2    /* Bucket 0 holds 0, and bucket n the values from 2^(n-1) to 2^n - 1. */
} vms_scale;

/* The histogram of that name, made on first use with 1 to 4,096 buckets; or NULL. The last bucket
 * also holds all larger values. */
VMS_API vms_histogram *vms_histogram_intern(const char *name, vms_scale scale, uint32_t buckets)
    VMS_OR(NULL);

/* Loses nothing across threads. Safe in signal handlers. */
VMS_API void vms_histogram_add(vms_histogram *histogram, uint64_t value) VMS_OR_NOTHING;

/* Copies up to `capacity` buckets, and returns how many there are. With `reset`, later reads count
 * from now; no value is missed or seen twice, and the profile is not affected. */
VMS_API uint32_t vms_histogram_read(vms_histogram *histogram, uint64_t *counts, uint32_t capacity,
                                    bool reset) VMS_OR(0);

VMS_END_API

#endif
