#include "record/feedback/histograms.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <vmscope/counters.h>

#include "os/errno_guard.h"
#include "record/names/registry.h"

enum { HISTOGRAM_MAX_BUCKETS = 4096 };

/* A count only grows. The writer and vms_histogram_read each keep their own mark of how much they
 * have seen, under the registry lock. */
typedef struct histogram_bucket {
    _Atomic uint64_t count;
    uint64_t reset_at;
    uint64_t written;
} histogram_bucket;

struct vms_histogram {
    vms_histogram *next;
    const char *name;
    vms_scale scale;
    uint32_t size;
    histogram_bucket buckets[];
};

static vms_histogram *histogram_list;

static vms_histogram *histogram_new(const char *name, vms_scale scale, uint32_t buckets) {
    if (!buckets || buckets > HISTOGRAM_MAX_BUCKETS)
        return NULL;
    size_t name_size = strlen(name) + 1;
    vms_histogram *histogram =
        calloc(1, sizeof *histogram + buckets * sizeof(histogram_bucket) + name_size);
    if (histogram) {
        histogram->name = memcpy(histogram->buckets + buckets, name, name_size);
        histogram->scale = scale;
        histogram->size = buckets;
    }
    return histogram;
}

vms_histogram *vms_histogram_intern(const char *name, vms_scale scale, uint32_t buckets) {
    VMS__KEEP_ERRNO;
    if (!name || (scale != VMS_SCALE_LINEAR && scale != VMS_SCALE_LOG2))
        return NULL;
    vms__registry_lock();
    vms_histogram **link = &histogram_list;
    while (*link && strcmp((*link)->name, name) != 0)
        link = &(*link)->next;
    if (!*link)
        *link = histogram_new(name, scale, buckets);
    vms_histogram *histogram = *link;
    vms__registry_unlock();
    return histogram;
}

void vms_histogram_add(vms_histogram *histogram, uint64_t value) {
    if (!histogram)
        return;
    if (histogram->scale == VMS_SCALE_LOG2 && value)
        value = 64 - (uint64_t)__builtin_clzll(value);
    uint64_t bucket = value < histogram->size ? value : histogram->size - 1;
    atomic_fetch_add_explicit(&histogram->buckets[bucket].count, 1, memory_order_relaxed);
}

uint32_t vms_histogram_read(vms_histogram *histogram, uint64_t *counts, uint32_t capacity,
                            bool reset) {
    if (!histogram)
        return 0;
    vms__registry_lock();
    for (uint32_t i = 0; i < histogram->size; i++) {
        histogram_bucket *bucket = &histogram->buckets[i];
        uint64_t count = atomic_load(&bucket->count);
        if (i < capacity)
            counts[i] = count - bucket->reset_at;
        if (reset)
            bucket->reset_at = count;
    }
    vms__registry_unlock();
    return histogram->size;
}

void vms__histograms_begin(void) {
    vms__registry_lock();
    for (vms_histogram *histogram = histogram_list; histogram; histogram = histogram->next)
        for (uint32_t i = 0; i < histogram->size; i++)
            histogram->buckets[i].written = atomic_load(&histogram->buckets[i].count);
    vms__registry_unlock();
}

static void histogram_write(vms__encoder *encoder, vms_histogram *histogram) {
    vms__chunk_begin(encoder, VMS__CHUNK_HISTOGRAMS);
    vms__row_begin(encoder);
    VMS__NUMBERS(encoder, histogram->scale, histogram->size);
    vms__row_text(encoder, histogram->name);
    vms__row_end(encoder);
    vms__chunk_mark_head(encoder);
    for (uint32_t i = 0; i < histogram->size; i++) {
        histogram_bucket *bucket = &histogram->buckets[i];
        uint64_t count = atomic_load(&bucket->count);
        if (count != bucket->written)
            VMS__ROW(encoder, i, count - bucket->written);
        bucket->written = count;
    }
    vms__chunk_end(encoder, false);
}

void vms__histograms_write(vms__encoder *encoder) {
    vms__registry_lock();
    for (vms_histogram *histogram = histogram_list; histogram; histogram = histogram->next)
        histogram_write(encoder, histogram);
    vms__registry_unlock();
}
