/* Rules about what is allocated, and what stays alive. */
#include "analyze/findings_rule.h"

static const double CHURN_SHARE = 0.2;
static const double HOLDER_SHARE = 0.4;
static const double GROWTH_SHARE = 0.1;
static const double GROWTH_STEP = 1.2;
enum {
    MANY_OBJECTS = 100000,
    MANY_BYTES = 100000000,
    LARGE_HOLDING = 1000000,
    LARGE_GROWTH = 16000000,
    GROWTH_CANDIDATES = 5,
    PARTS = 3
};

static tally_key place_of(const model_live *row) {
    return (tally_key){.function = row->function, .line = row->line};
}

static bool is_at(tally_key place, uint32_t function, uint32_t line) {
    return place.function == function && place.line == line;
}

static const char *about(bool estimated) { return estimated ? "about " : ""; }

tally_entry findings_top_allocator(const model *profile) {
    g_auto(subtotals) places = subtotals_new();
    for (uint32_t i = 0; i < profile->allocation_count; i++) {
        const model_allocation *row = &profile->allocations[i];
        tally_add(&places, (tally_key){.function = row->function, .line = row->line}, row->count,
                  row->bytes);
    }
    return tally_top(&places);
}

/* A new array of the bytes that `place` holds in each census. */
static uint64_t *live_bytes_at(const model *profile, tally_key place) {
    uint64_t *bytes = g_new0(uint64_t, profile->census_count + 1);
    for (uint32_t i = 0; i < profile->live_count; i++)
        if (is_at(place, profile->live[i].function, profile->live[i].line))
            bytes[profile->live[i].census] += profile->live[i].bytes;
    return bytes;
}

/* A bound on what `place` ever held at once, or MODEL_UNKNOWN. Without a census, that is the size
 * of the whole heap or process. */
static uint64_t most_held(const model *profile, tally_key place) {
    g_autofree uint64_t *peaks = g_new0(uint64_t, profile->process_count);
    g_autofree uint64_t *live = live_bytes_at(profile, place);
    for (uint32_t i = 0; i < profile->census_count; i++) {
        uint64_t *peak = &peaks[profile->censuses[i].process];
        *peak = MAX(*peak, live[i]);
    }
    for (uint32_t i = 0; !profile->census_count && i < profile->interval_count; i++) {
        const model_interval *interval = &profile->intervals[i];
        if (interval->rss_bytes == MODEL_UNKNOWN)
            return MODEL_UNKNOWN;
        peaks[interval->process] = MAX(peaks[interval->process], interval->rss_bytes);
    }
    uint64_t sum = 0;
    for (uint32_t i = 0; i < profile->process_count; i++)
        sum += peaks[i];
    return sum;
}

void find_allocation_churn(inquiry *in) {
    const model_metric *bytes = &in->profile->metrics[METRIC_ALLOC_BYTES];
    tally_entry top = findings_top_allocator(in->profile);
    double share = model_share(bytes, top.weight);
    if (share < CHURN_SHARE || (top.count < MANY_OBJECTS && top.weight < MANY_BYTES) ||
        most_held(in->profile, top.key) > top.weight / 2)
        return;
    findings_add(
        in, top.key, share,
        say(in, "Short-lived objects from %s are %s of all allocated bytes: %s%s objects, %s.%s",
            say_place(in, top.key), say_share(in, share), about(bytes->estimated),
            say_count(in, top.count), say_bytes(in, top.weight),
            say_own_caller(in, bytes, top.key.function)),
        "Reuse one object, move the allocation out of the loop, or pass plain values.");
}

/* The places of known origin in one census. */
static subtotals holders_in(const model *profile, uint32_t census) {
    subtotals places = subtotals_new();
    for (const model_live *row = profile->live; row < profile->live + profile->live_count; row++)
        if (row->census == census && row->function != MODEL_NONE)
            tally_add(&places, place_of(row), row->count, row->bytes);
    return places;
}

static const char *say_holder(inquiry *in, tally_key place) {
    return say_own_caller(in, &in->profile->metrics[METRIC_LIVE_BYTES], place.function);
}

static bool is_known_to_grow(const inquiry *in, tally_key place) {
    for (guint i = 0; i < in->findings->len; i++) {
        const finding *found = &g_array_index(in->findings, finding, i);
        if (g_str_equal(found->rule, "heap-growth") && is_at(place, found->function, found->line))
            return true;
    }
    return false;
}

void find_heap_holder(inquiry *in) {
    const model *profile = in->profile;
    uint32_t largest = MODEL_NONE;
    for (uint32_t i = 0; i < profile->census_count; i++)
        if (profile->censuses[i].in_metrics &&
            (largest == MODEL_NONE ||
             profile->censuses[i].bytes > profile->censuses[largest].bytes))
            largest = i;
    if (largest == MODEL_NONE)
        return;
    const model_census *census = &profile->censuses[largest];
    g_auto(subtotals) holders = holders_in(profile, largest);
    tally_entry top = tally_top(&holders);
    double share = (double)top.weight / (double)MAX(census->bytes, 1);
    if (share < HOLDER_SHARE || top.weight < LARGE_HOLDING || is_known_to_grow(in, top.key))
        return;
    findings_add(
        in, top.key, share,
        say(in, "Objects from %s are %s of the live heap in the %s census: %s%s objects, %s.%s",
            say_place(in, top.key), say_share(in, share), model_census_reason_name(census->reason),
            about(census->estimated), say_count(in, top.count), say_bytes(in, top.weight),
            say_holder(in, top.key)),
        "Let go of them sooner, process them as a stream, or store them more compactly.");
}

/* Garbage makes any one size noisy, so this compares the least of each part of the series. A cache
 * that fills and then stays full rises only once. Gives the first and the last of those floors. */
static bool rises_throughout(const GArray *sizes, uint64_t *from, uint64_t *to) {
    guint parts = MIN(sizes->len, PARTS);
    for (guint part = 0; part < parts; part++) {
        uint64_t floor = UINT64_MAX;
        for (guint i = part * sizes->len / parts; i < (part + 1) * sizes->len / parts; i++)
            floor = MIN(floor, g_array_index(sizes, uint64_t, i));
        if (part == 0)
            *from = floor;
        else if ((double)floor <= (double)*to * GROWTH_STEP)
            return false;
        *to = floor;
    }
    return parts > 1;
}

static bool is_periodic(const model_census *census, uint32_t process) {
    return census->process == process &&
           (census->reason == VMS__CENSUS_TIMER || census->reason == VMS__CENSUS_REQUEST);
}

static bool find_growing_line(inquiry *in, uint32_t process, uint32_t last) {
    const model *profile = in->profile;
    g_auto(subtotals) holders = holders_in(profile, last);
    g_autoptr(GArray) ranked = tally_ranked(&holders);
    for (guint candidate = 0; candidate < MIN(ranked->len, GROWTH_CANDIDATES); candidate++) {
        tally_entry top = g_array_index(ranked, tally_entry, candidate);
        g_autofree uint64_t *live = live_bytes_at(profile, top.key);
        g_autoptr(GArray) sizes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
        for (uint32_t i = 0; i <= last; i++)
            if (is_periodic(&profile->censuses[i], process))
                g_array_append_val(sizes, live[i]);
        uint64_t from = 0, to = 0;
        double heap = (double)profile->censuses[last].bytes;
        if (!rises_throughout(sizes, &from, &to) || to - from < LARGE_HOLDING ||
            (double)(to - from) < GROWTH_SHARE * heap)
            continue;
        double share = (double)top.weight / heap;
        findings_add(in, top.key, share,
                     say(in,
                         "Objects from %s keep piling up: from %s%s to %s over %u censuses, which "
                         "is %s of the live heap.%s",
                         say_place(in, top.key), about(profile->censuses[last].estimated),
                         say_bytes(in, g_array_index(sizes, uint64_t, 0)),
                         say_bytes(in, top.weight), sizes->len, say_share(in, share),
                         say_holder(in, top.key)),
                     "Find what still refers to them, such as a cache or a list that only grows, "
                     "and bound it or make it weak.");
        return true;
    }
    return false;
}

static bool find_growing_heap(inquiry *in, uint32_t process) {
    const model *profile = in->profile;
    g_autoptr(GArray) sizes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    uint64_t size = 0, moment = 0, from = 0, to = 0;
    for (const model_gc *gc = profile->gcs; gc < profile->gcs + profile->gc_count; gc++) {
        if (gc->process != process || gc->heap_bytes == MODEL_UNKNOWN)
            continue;
        size = gc->heap_bytes;
        moment = gc->start_ns;
        g_array_append_val(sizes, size);
    }
    const model_process *run = &profile->processes[process];
    if (sizes->len < 2 * PARTS || moment < run->start_ns + run->duration_ns / 3 ||
        !rises_throughout(sizes, &from, &to) || size < from + LARGE_GROWTH)
        return false;
    findings_add(in, NO_PLACE, (double)(size - from) / (double)size,
                 say(in, "The heap that survives collection kept growing, from %s to %s.",
                     say_bytes(in, from), say_bytes(in, size)),
                 "If that is not meant, record with --record live --census SECONDS to see which "
                 "line's objects pile up.");
    return true;
}

void find_heap_growth(inquiry *in) {
    const model *profile = in->profile;
    for (uint32_t process = 0; process < profile->process_count; process++) {
        uint32_t last = 0, count = 0;
        for (uint32_t i = 0; i < profile->census_count; i++)
            if (is_periodic(&profile->censuses[i], process)) {
                last = i;
                count++;
            }
        if (count > 1 ? find_growing_line(in, process, last) : find_growing_heap(in, process))
            return;
    }
}
