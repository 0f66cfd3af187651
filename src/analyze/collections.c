#include "analyze/collections.h"

#include <math.h>

static double known_or_nan(uint64_t value) { return value == MODEL_UNKNOWN ? NAN : (double)value; }

collection_totals collection_totals_of(const model *profile) {
    collection_totals totals = {.longest_pause_ns = NAN};
    g_autofree bool *collected = g_new0(bool, profile->process_count);
    for (const model_gc *gc = profile->gcs; gc < profile->gcs + profile->gc_count; gc++) {
        if (!collected[gc->process])
            totals.elapsed_ns += (double)profile->processes[gc->process].duration_ns;
        collected[gc->process] = true;
        totals.longest_pause_ns = fmax(totals.longest_pause_ns, known_or_nan(gc->max_pause_ns));
        totals.cleared_bytes += known_or_nan(gc->cleared_bytes);
        if (gc->flags & VMS_GC_HELPER)
            continue;
        totals.count++;
        totals.full += (gc->flags & VMS_GC_FULL) != 0;
        totals.time_ns += known_or_nan(gc->duration_ns);
        totals.estimated |= (gc->flags & VMS_GC_ESTIMATED) != 0;
    }
    return totals;
}
