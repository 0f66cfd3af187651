#include <stdlib.h>

#include "base/error.h"
#include "os/errno_guard.h"
#include "record/output/writer.h"

static int compare_results(const void *a, const void *b) {
    const vms_result *left = a, *right = b;
    if (left->raw_self_ns != right->raw_self_ns)
        return left->raw_self_ns < right->raw_self_ns ? 1 : -1;
    if (left->calls != right->calls)
        return left->calls < right->calls ? 1 : -1;
    return left->fn < right->fn ? -1 : 1;
}

/* Function 0 is the threads' own time, outside any frame. */
static size_t copy_totals(vms__writer *writer, bool reset, vms_result *results) {
    size_t count = 0;
    for (vms_fn fn = 1; fn < writer->total_capacity; fn++) {
        vms__totals *totals = &writer->totals[fn];
        if (totals->calls || totals->samples || totals->self_ns || totals->allocations) {
            vms_fn_keep(fn); /* The caller may hold on to the id and its texts. */
            results[count++] = (vms_result){fn,
                                            vms_fn_get(fn),
                                            totals->calls,
                                            totals->samples,
                                            totals->self_ns,
                                            totals->allocations,
                                            totals->allocated_bytes};
        }
        if (reset)
            *totals = (vms__totals){0};
    }
    return count;
}

vms_status vms_results(vms_recording *recording, bool reset,
                       void (*each)(void *context, const vms_result *result), void *context) {
    VMS__KEEP_ERRNO;
    if (vms__recording_check(recording) == VMS_OFF)
        return VMS_OFF;
    vms__writer *writer = &recording->writer;
    vms__writer_update(recording);
    vms__masking_lock(&writer->lock);
    vms_result *results = malloc((writer->total_capacity + 1) * sizeof *results);
    bool incomplete = writer->totals_incomplete;
    writer->totals_incomplete &= !(reset && results);
    size_t count = results ? copy_totals(writer, reset, results) : 0;
    vms__masking_unlock(&writer->lock);
    if (!results)
        return vms__fail(VMS_NO_MEMORY, "out of memory");
    qsort(results, count, sizeof *results, compare_results);
    for (size_t i = 0; each && i < count; i++)
        each(context, &results[i]);
    free(results);
    return incomplete ? vms__fail(VMS_NO_MEMORY, "the results lack some figures: out of memory")
                      : VMS_OK;
}
