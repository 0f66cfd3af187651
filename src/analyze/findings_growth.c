/* Rules about memory that grows, or that no census explains. */
#include "analyze/findings_rule.h"
#include "analyze/growth.h"
#include "analyze/work_change.h"
#include "read/clock_time.h"

static const double GROWTH_SHARE = 0.1;
static const double GROWTH_STEP = 0.2;
enum {
    PARTS = 3,
    CANDIDATES = 5,
    MOST_PROCESSES = 8, /* To search for a growing line. */
    LARGE_GROWTH = 16000000,
    LARGE_RESIDENT_GROWTH = 32000000,
    RUNTIME_BYTES = 100000000, /* An interpreter, its usual libraries, and slack in malloc. */
    PRESSING_BYTES = 200000000,
    PROFILER_BYTES_PER_RECORD = 128,
    WARM_UP_NS = 1000000000
};

typedef GArray series; /* Of uint64_t, in order of time. */

static series *series_new(void) { return g_array_new(FALSE, FALSE, sizeof(uint64_t)); }
static uint64_t first_of(const series *sizes) { return g_array_index(sizes, uint64_t, 0); }
static uint64_t last_of(const series *sizes) {
    return g_array_index(sizes, uint64_t, sizes->len - 1);
}
static uint64_t excess(uint64_t a, uint64_t b) { return a - MIN(a, b); }

static bool is_a_step(uint64_t from, uint64_t to, uint64_t whole_rise) {
    return to > from && (double)(to - from) >= GROWTH_STEP * (double)MIN(from, whole_rise);
}

/* Garbage makes any one size noisy, so this compares the least of each part of the series. A cache
 * that fills and then stays full stops rising. Gives the rise of those floors, or 0. */
static uint64_t steady_rise(const series *sizes) {
    guint parts = MIN(sizes->len, PARTS), in_last = 0;
    uint64_t floors[PARTS] = {UINT64_MAX, UINT64_MAX, UINT64_MAX}, ceiling = 0;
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

/* The least size in the last part, if that has several. */
static uint64_t last_floor(const series *sizes) {
    guint count = sizes->len / PARTS;
    uint64_t floor = count >= PARTS ? UINT64_MAX : 0;
    for (guint i = sizes->len - count; i < sizes->len; i++)
        floor = MIN(floor, g_array_index(sizes, uint64_t, i));
    return floor;
}

typedef struct leak {
    uint32_t process;
    tally_key place;
    uint64_t from, to;
    uint32_t censuses;
    const model_census *last;
    const char *subject; /* Where there is no place. */
} leak;

static bool is_periodic(const model_census *census) {
    return census->reason == VMS__CENSUS_TIMER || census->reason == VMS__CENSUS_REQUEST;
}

static series *sizes_at(const model *profile, growth_span span, tally_key place) {
    g_autofree uint64_t *bytes = g_new0(uint64_t, span.after - span.before + 1);
    for (const model_live *row = profile->live; row < profile->live + profile->live_count; row++)
        if (row->census >= span.before && row->census <= span.after &&
            row->function == place.function && row->line == place.line)
            bytes[row->census - span.before] += row->bytes;
    series *sizes = series_new();
    for (uint32_t i = span.before; i <= span.after; i++)
        if (is_periodic(&profile->censuses[i]))
            g_array_append_val(sizes, bytes[i - span.before]);
    return sizes;
}

/* The lines that grew most come first. What start-up made is no leak. */
static GArray *candidates_in(const model *profile, growth_span span) {
    g_auto(subtotals) changes = subtotals_new();
    for (const model_live *row = profile->live; row < profile->live + profile->live_count; row++)
        if (row->census == span.after && row->function != MODEL_NONE &&
            !profile->nodes[row->node].in_startup)
            tally_add(&changes, (tally_key){.function = row->function, .line = row->line}, 0,
                      row->bytes);
    for (const model_live *row = profile->live; row < profile->live + profile->live_count; row++) {
        subtotal_key key = {.function = row->function, .line = row->line};
        if (row->census == span.before && subtotals_find(&changes, key))
            tally_add(&changes, (tally_key){.function = row->function, .line = row->line},
                      row->bytes, 0);
    }
    GArray *ranked = tally_ranked(&changes);
    g_auto(subtotals) growth = subtotals_new();
    for (guint i = 0; i < ranked->len; i++) {
        tally_entry line = g_array_index(ranked, tally_entry, i);
        tally_add(&growth, line.key, 0, excess(line.weight, line.count));
    }
    g_array_unref(ranked);
    return tally_ranked(&growth);
}

static leak growing_line(const inquiry *in, growth_span span) {
    const model *profile = in->profile;
    const model_census *last = &profile->censuses[span.after];
    g_autoptr(GArray) ranked = candidates_in(profile, span);
    for (guint i = 0; i < MIN(ranked->len, CANDIDATES); i++) {
        tally_key place = g_array_index(ranked, tally_entry, i).key;
        g_autoptr(GArray) sizes = sizes_at(profile, span, place);
        uint64_t rise = steady_rise(sizes);
        if (findings_is_sizeable(&profile->processes[last->process], rise) &&
            fraction_of(rise, last->bytes) >= GROWTH_SHARE &&
            findings_is_held(in, span.after, place, last_floor(sizes)))
            return (leak){last->process, place, first_of(sizes), last_of(sizes), sizes->len,
                          last,          NULL};
    }
    return (leak){0};
}

/* What each process's timeline and collections say of its size after start-up. */
typedef struct process_sizes {
    series *resident, *heap, *collected;
    uint64_t last_collection_ns;
    uint64_t peak_resident, first_resident;
    const model_interval *steepest; /* In which the peak rose most. */
    uint64_t steepest_rise;
    const model_census *peak;
    uint64_t profiler_bytes; /* A bound on what the profiler itself kept. */
} process_sizes;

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
    /* It may also come just after the one before, and would then look like a plateau. */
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

/* Empty where a filter keeps only a part of each process's objects. */
static GArray *sizes_of_processes(const inquiry *in) {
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

static uint64_t resident_rise(const process_sizes *sizes) {
    uint64_t rise = sizes->resident->len > PARTS ? steady_rise(sizes->resident) : 0;
    return rise >= LARGE_RESIDENT_GROWTH + sizes->profiler_bytes ? rise : 0;
}

static uint64_t largest_of(const series *sizes) {
    uint64_t largest = 0;
    for (guint i = 0; i < sizes->len; i++)
        largest = MAX(largest, g_array_index(sizes, uint64_t, i));
    return largest;
}

/* How much of the resident memory the heap can account for, or MODEL_UNKNOWN. An allocator may
 * waste as much as it holds. */
static uint64_t explained_bytes(const process_sizes *sizes) {
    if (sizes->peak)
        return 2 * sizes->peak->bytes;
    return sizes->heap->len ? 2 * largest_of(sizes->heap) : MODEL_UNKNOWN;
}

static leak growing_process(const inquiry *in, uint32_t process, const process_sizes *sizes) {
    const model_process *run = &in->profile->processes[process];
    leak found = {.process = process, .place = NO_PLACE};
    const series *grown = NULL;
    if (sizes->collected->len >= 2 * PARTS && steady_rise(sizes->collected) &&
        sizes->last_collection_ns >= run->start_ns + run->duration_ns / 3) {
        grown = sizes->collected;
        found.subject = "The heap that is left after collection";
    } else if (!model_runtime(run)->fills_its_heap && resident_rise(sizes) &&
               explained_bytes(sizes) >= resident_rise(sizes)) {
        grown = sizes->resident;
        found.subject = "Resident memory";
    }
    /* A job keeps what one step made for the next. Only growth under the same work is suspect. */
    if (!grown || (!in->work.has_requests &&
                   work_moves_on(in->profile, process, in->work.startup_ns[process])))
        return (leak){0};
    found.from = first_of(grown);
    found.to = grown == sizes->resident ? largest_of(grown) : last_of(grown);
    return excess(found.to, found.from) >= LARGE_GROWTH ? found : (leak){0};
}

static const char *advise_censuses(inquiry *in, const model_process *process) {
    enum { CENSUSES = 10 };
    double seconds = MAX(0.1, (double)process->duration_ns / 1e9 / CENSUSES);
    if (!(process->supported & VMS_RECORD_LIVE))
        return "Look for a cache or a list that only grows.";
    return say(in, "To see which line's objects pile up, run with --record live --census %.*f.",
               seconds < 1, seconds);
}

static void add_leak(inquiry *in, leak top, uint32_t others) {
    const char *where = say_in_process(in, top.process);
    const char *rest = !others       ? ""
                       : others == 1 ? " Another process grows too."
                                     : say(in, " %u other processes grow too.", others);
    finding *found;
    if (top.last) {
        double share = fraction_of(top.to, top.last->bytes);
        found = findings_add(
            in, top.place, share,
            say(in,
                "Objects from %s keep piling up%s: from %s%s to %s over %u censuses, which is %s "
                "of %s.%s%s",
                say_place(in, top.place), where, top.last->estimated ? "about " : "",
                say_bytes(in, top.from), say_bytes(in, top.to), top.censuses, say_share(in, share),
                say_whole(in, "live heap"),
                say_own_caller(in, &in->profile->metrics[METRIC_LIVE_BYTES], top.place.function),
                rest),
            "Find what still refers to them, such as a cache or a list that only grows, and bound "
            "it.");
        found->weight = 1;
    } else {
        found = findings_add(in, NO_PLACE, fraction_of(top.to - top.from, top.to),
                             say(in, "%s kept growing%s, from %s to %s.%s", top.subject, where,
                                 say_bytes(in, top.from), say_bytes(in, top.to), rest),
                             advise_censuses(in, &in->profile->processes[top.process]));
        found->weight = fraction_of(top.to - top.from, PRESSING_BYTES);
    }
    findings_measure(found, top.to - top.from, UNIT_BYTES);
    found->process = top.process;
}

static void keep_larger(leak *top, uint32_t *count, leak next) {
    *count += next.to > next.from;
    if (excess(next.to, next.from) > top->to - top->from)
        *top = next;
}

static int by_growth(const void *a, const void *b, void *context) {
    const model_census *censuses = context;
    const growth_span *left = a, *right = b;
    uint64_t first = excess(censuses[left->after].bytes, censuses[left->before].bytes);
    uint64_t second = excess(censuses[right->after].bytes, censuses[right->before].bytes);
    return (first < second) - (first > second);
}

void find_heap_growth(inquiry *in) {
    const model *profile = in->profile;
    g_autoptr(GArray) spans = growth_spans(profile, NULL, NULL);
    g_autofree bool *has_span = g_new0(bool, profile->process_count + 1);
    for (guint i = spans->len; i-- > 0;) {
        growth_span span = g_array_index(spans, growth_span, i);
        if (span.before == MODEL_NONE || !is_periodic(&profile->censuses[span.after]))
            g_array_remove_index_fast(spans, i);
        else
            has_span[profile->censuses[span.after].process] = true;
    }
    g_array_sort_with_data(spans, by_growth, profile->censuses);
    leak top = {0};
    uint32_t count = 0;
    for (guint i = 0; i < MIN(spans->len, MOST_PROCESSES); i++)
        keep_larger(&top, &count, growing_line(in, g_array_index(spans, growth_span, i)));
    g_autoptr(GArray) sizes = sizes_of_processes(in);
    for (guint i = 0; i < sizes->len; i++)
        if (!has_span[i])
            keep_larger(&top, &count,
                        growing_process(in, i, &g_array_index(sizes, process_sizes, i)));
    if (count)
        add_leak(in, top, count - 1);
}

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

/* As --from takes it. A folder's moments depend on which files were read, and its clock does not.
 */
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
