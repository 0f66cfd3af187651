#include "analyze/findings_sizes.h"

static const double GROWTH_STEP = 0.2;
enum { LARGE_RESIDENT_GROWTH = 32000000, PROFILER_BYTES_PER_RECORD = 128, WARM_UP_NS = 1000000000 };

static bool is_a_step(uint64_t from, uint64_t to, uint64_t whole_rise) {
    return to > from && (double)(to - from) >= GROWTH_STEP * (double)MIN(from, whole_rise);
}

uint64_t steady_rise(const series *sizes) {
    guint parts = MIN(sizes->len, SERIES_PARTS), in_last = 0;
    uint64_t floors[SERIES_PARTS] = {UINT64_MAX, UINT64_MAX, UINT64_MAX}, ceiling = 0;
    for (guint i = 0; i < sizes->len; i++) {
        guint part = (guint)((uint64_t)i * parts / sizes->len);
        floors[part] = MIN(floors[part], g_array_index(sizes, uint64_t, i));
        ceiling = part == parts - 1 ? MAX(ceiling, g_array_index(sizes, uint64_t, i)) : 0;
        in_last += part == parts - 1;
    }
    if (parts < 2)
        return 0;
    uint64_t rise = excess(floors[parts - 1], floors[0]);
    for (guint part = 1; part < parts; part++)
        if (!is_a_step(floors[part - 1], floors[part], rise))
            return 0;
    return in_last == 1 || is_a_step(floors[parts - 1], ceiling, rise / 2) ? rise : 0;
}

static void add_interval(const inquiry *in, process_sizes *sizes, const model_interval *interval) {
    if (interval->rss_bytes == MODEL_UNKNOWN)
        return;
    if (!sizes->first_resident)
        sizes->first_resident = interval->rss_bytes;
    uint64_t rise = excess(interval->peak_rss_bytes, sizes->peak_resident);
    sizes->peak_resident += rise;
    if (rise > sizes->steepest_rise) {
        sizes->steepest_rise = rise;
        sizes->steepest = interval;
    }
    if (interval->start_ns + interval->duration_ns <
        in->work.startup_ns[interval->process] + WARM_UP_NS)
        return;
    /* The last update may come after the VM has been torn down. */
    bool is_last = interval + 1 == in->profile->intervals + in->profile->interval_count ||
                   interval[1].process != interval->process;
    if (is_last && sizes->resident->len && interval->rss_bytes < last_of(sizes->resident))
        return;
    /* The last update may also come just after the one before, and the two would look like a
     * plateau. */
    if (is_last && sizes->resident->len &&
        interval->duration_ns < interval[-1].duration_ns / 10 * 9)
        g_array_set_size(sizes->resident, sizes->resident->len - 1);
    g_array_append_val(sizes->resident, interval->rss_bytes);
    if (interval->heap_bytes != MODEL_UNKNOWN)
        g_array_append_val(sizes->heap, interval->heap_bytes);
}

static void clear_sizes(void *element) {
    process_sizes *sizes = element;
    g_array_unref(sizes->resident);
    g_array_unref(sizes->heap);
    g_array_unref(sizes->collected);
}

/* Whether the heap's size after this collection is free of garbage from the old generation. */
static bool shows_what_is_kept(const model *profile, const model_gc *gc) {
    bool keeps_old_garbage = model_runtime(&profile->processes[gc->process])->keeps_old_garbage;
    return gc->heap_bytes != MODEL_UNKNOWN && (!keeps_old_garbage || (gc->flags & VMS_GC_FULL) ||
                                               (gc->generation && gc->generation != MODEL_UNKNOWN));
}

GArray *sizes_of_processes(const inquiry *in) {
    const model *profile = in->profile;
    GArray *list = g_array_new(FALSE, FALSE, sizeof(process_sizes));
    g_array_set_clear_func(list, clear_sizes);
    if (filter_chooses_paths(&profile->filter) || profile->filter.thread || profile->filter.states)
        return list;
    for (uint32_t i = 0; i < profile->process_count; i++) {
        process_sizes empty = {
            .resident = series_new(), .heap = series_new(), .collected = series_new()};
        g_array_append_val(list, empty);
    }
    process_sizes *sizes = (process_sizes *)(void *)list->data;
    for (uint32_t i = 0; i < profile->interval_count; i++)
        add_interval(in, &sizes[profile->intervals[i].process], &profile->intervals[i]);
    for (const model_gc *gc = profile->gcs; gc < profile->gcs + profile->gc_count; gc++)
        if (shows_what_is_kept(profile, gc) && gc->start_ns >= in->work.startup_ns[gc->process]) {
            g_array_append_val(sizes[gc->process].collected, gc->heap_bytes);
            sizes[gc->process].last_collection_ns = gc->start_ns;
        }
    for (const model_census *census = profile->censuses;
         census < profile->censuses + profile->census_count; census++) {
        process_sizes *own = &sizes[census->process];
        if (census->reason != VMS__CENSUS_PEAK)
            continue;
        own->peak = census;
        own->profiler_bytes += census->estimated ? 0 : census->count * PROFILER_BYTES_PER_RECORD;
    }
    for (uint32_t f = 0; f < profile->frame_count; f++)
        sizes[process_of_frame(profile, f)].profiler_bytes += PROFILER_BYTES_PER_RECORD;
    return list;
}

uint64_t resident_rise(const process_sizes *sizes) {
    uint64_t rise = sizes->resident->len > SERIES_PARTS ? steady_rise(sizes->resident) : 0;
    return rise >= LARGE_RESIDENT_GROWTH + sizes->profiler_bytes ? rise : 0;
}

uint64_t largest_of(const series *sizes) {
    uint64_t largest = 0;
    for (guint i = 0; i < sizes->len; i++)
        largest = MAX(largest, g_array_index(sizes, uint64_t, i));
    return largest;
}

uint64_t explained_bytes(const process_sizes *sizes) {
    if (sizes->peak)
        return 2 * sizes->peak->bytes;
    return sizes->heap->len ? 2 * largest_of(sizes->heap) : MODEL_UNKNOWN;
}
