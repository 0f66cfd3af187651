/* The rule about resident memory that the heap does not explain. */
#include "analyze/findings_sizes.h"
#include "read/clock_time.h"

/* An interpreter, its usual libraries, and slack in malloc. */
enum { RUNTIME_BYTES = 100000000 };

/* Only a census finds the heap's peak. Without one, the heap may have been larger between two
 * updates, so only a steady rise counts. */
static uint64_t unexplained_bytes(const model_process *process, const process_sizes *sizes) {
    if (model_runtime(process)->fills_its_heap)
        return 0;
    uint64_t explained = explained_bytes(sizes);
    if (!sizes->peak)
        return excess(resident_rise(sizes), explained);
    uint64_t inherited = process->parent == MODEL_NONE ? 0 : sizes->first_resident;
    return excess(sizes->peak_resident,
                  explained + sizes->profiler_bytes + inherited + RUNTIME_BYTES);
}

/* A moment as --from takes it. For a folder that is a clock time, because moments there depend on
 * which files were read. */
static const char *say_moment(inquiry *in, uint64_t ms) {
    if (!in->profile->on_clock)
        return say(in, "%" G_GUINT64_FORMAT "ms", ms);
    g_autofree char *time = clock_time_text(in->profile->realtime_ns + ms * 1000000, true);
    return say(in, "'%s'", time);
}

static const char *advise_outside(inquiry *in, const model_process *process,
                                  const process_sizes *sizes) {
    if (!sizes->peak)
        return say(in, "%s %s", advice_for(process, ADVICE_OUTSIDE_HEAP),
                   advise_censuses(in, process));
    const char *advice =
        "The rest is in mapped files or stacks, or is free memory that an allocator keeps.";
    if (sizes->steepest_rise < sizes->peak_resident / 2)
        return advice;
    uint64_t from_ms = sizes->steepest->start_ns / 1000000;
    return say(in, "%s --from %s --to %s shows what ran while most of it was taken.", advice,
               say_moment(in, from_ms),
               say_moment(in, from_ms + sizes->steepest->duration_ns / 1000000 + 2));
}

void find_outside_heap(inquiry *in) {
    g_autoptr(GArray) list = sizes_of_processes(in);
    uint32_t top = 0;
    uint64_t most = 0;
    for (guint i = 0; i < list->len; i++) {
        uint64_t bytes =
            unexplained_bytes(&in->profile->processes[i], &g_array_index(list, process_sizes, i));
        top = bytes > most ? i : top;
        most = MAX(most, bytes);
    }
    if (!most)
        return;
    const process_sizes *sizes = &g_array_index(list, process_sizes, top);
    uint64_t heap = explained_bytes(sizes) / 2;
    uint64_t resident = sizes->peak ? sizes->peak_resident : largest_of(sizes->resident);
    const char *what =
        sizes->peak ? say(in, "Resident memory%s reached %s, but the recorded heap only %s%s.",
                          say_in_process(in, top), say_bytes(in, resident),
                          sizes->peak->estimated ? "about " : "", say_bytes(in, heap))
                    : say(in,
                          "Resident memory kept growing%s, from %s to %s, while the heap was never "
                          "seen above %s.",
                          say_in_process(in, top), say_bytes(in, first_of(sizes->resident)),
                          say_bytes(in, resident), say_bytes(in, heap));
    finding *found = findings_add(in, NO_PLACE, fraction_of(excess(resident, heap), resident), what,
                                  advise_outside(in, &in->profile->processes[top], sizes));
    findings_measure(found, excess(resident, heap), UNIT_BYTES);
    found->process = top;
    found->weight += sizes->peak ? 0.2 : 0;
}
