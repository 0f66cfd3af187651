#include "analyze/contention.h"
#include "analyze/heap.h"
#include "analyze/overview.h"
#include "cli/views/flat.h"
#include "cli/views/gc.h"
#include "cli/views/jit_events.h"
#include "cli/views/origins.h"
#include "cli/views/state_phrases.h"
#include "cli/views/summary.h"

void summary_whole(const report *request) {
    fputc('\n', request->out);
    if (!report_metric(request)->available) {
        report_say(request, "Unavailable: %s.", report_metric(request)->title);
        return;
    }
    g_autofree char *caption = flat_caption(request);
    report_say(request, "%s", caption);
}

void summary_states(const report *request) {
    g_autofree char *split = phrase_states(request->profile);
    if (split)
        summary_fact(request, "States", "%s", split);
    g_autofree char *queue = phrase_global_lock(request->profile);
    if (queue)
        summary_fact(request, "Global lock", "%s", queue);
    g_autofree char *idleness = phrase_idleness(request->profile);
    if (idleness)
        summary_fact(request, "Idle", "%s", idleness);
}

static void print_resident_peak(const report *request) {
    resident_peak peak = overview_resident_peak(request->profile);
    g_autofree char *largest = text_bytes((double)peak.largest_bytes);
    g_autofree char *together = text_bytes((double)peak.together_bytes);
    if (peak.largest_bytes == MODEL_UNKNOWN)
        summary_fact(request, "Peak memory", "unavailable");
    else if (peak.together_bytes == peak.largest_bytes)
        summary_fact(request, "Peak memory", "%s resident", largest);
    else
        summary_fact(request, "Peak memory", "%s resident in one process, %s summed over all",
                     largest, together);
}

static void print_heap_cover(const report *request) {
    heap_cover cover;
    if (!heap_cover_of(request->profile, &cover))
        return;
    const char *mark = cover.estimated ? "~" : "";
    g_autofree char *heap = text_bytes((double)cover.heap_bytes);
    g_autofree char *resident = text_bytes((double)cover.resident_bytes);
    g_autofree char *rest = text_bytes((double)cover.unexplained_bytes);
    if (cover.unexplained_bytes)
        summary_fact(request, "Peak heap", "%s%s recorded of %s resident; %s%s is unexplained",
                     mark, heap, resident, mark, rest);
    else
        summary_fact(request, "Peak heap",
                     "%s%s recorded, above the %s resident; none is unexplained", mark, heap,
                     resident);
}

void summary_memory(const report *request) {
    const model *profile = request->profile;
    print_resident_peak(request);
    print_heap_cover(request);
    const model_metric *bytes = &profile->metrics[METRIC_ALLOC_BYTES];
    if (bytes->available) {
        g_autofree char *objects = phrase_objects((double)profile->metrics[METRIC_ALLOCS].sum,
                                                  (double)bytes->sum, bytes->estimated);
        summary_fact(request, "Allocated", "%s", objects);
    }
    model_census live = {0};
    for (uint32_t i = 0; i < profile->census_count; i++) {
        const model_census *census = &profile->censuses[i];
        if (census->in_metrics) {
            live.in_metrics = true;
            live.reason = census->reason;
            live.count += census->count;
            live.bytes += census->bytes;
            live.estimated |= census->estimated;
        }
    }
    if (live.in_metrics) {
        g_autofree char *objects =
            phrase_objects((double)live.count, (double)live.bytes, live.estimated);
        summary_fact(request, "Live", "%s (%s)", objects, model_census_reason_name(live.reason));
    }
    if (profile->gc_count) {
        g_autofree char *collections = phrase_collections(profile);
        summary_fact(request, "Collector", "%s", collections);
    }
}

void summary_runtime(const report *request) {
    const model *profile = request->profile;
    g_autofree char *events = phrase_all_jit_events(profile);
    if (events)
        summary_fact(request, "Optimiser", "%s", events);
    lock_totals locks = contention_totals(profile);
    if (locks.waits) {
        g_autofree char *time = text_duration((double)locks.wait_ns);
        g_autofree char *waits = phrase_count((double)locks.waits, "wait");
        summary_fact(request, "Locks", "%s in %s", time, waits);
    }
}
