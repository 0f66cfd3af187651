/* Rules about what is allocated, and what stays alive. */
#include "analyze/findings_rule.h"

static const double CHURN_SHARE = 0.2;
static const double HOLDER_SHARE = 0.4;
enum { MANY_OBJECTS = 100000, MANY_BYTES = 100000000, LARGE_HOLDING = 1000000 };

static bool is_at(tally_key place, uint32_t function, uint32_t line) {
    return place.function == function && place.line == line;
}

bool findings_is_sizeable(const model_process *process, uint64_t bytes) {
    enum { FEWEST_SAMPLES = 20 };
    return bytes >= LARGE_HOLDING && bytes / FEWEST_SAMPLES >= process->alloc_rate;
}

tally_entry findings_top_allocator(const model *profile) {
    g_auto(subtotals) places = subtotals_new();
    for (uint32_t i = 0; i < profile->allocation_count; i++) {
        const model_allocation *row = &profile->allocations[i];
        tally_add(&places, (tally_key){.function = row->function, .line = row->line}, row->count,
                  row->bytes);
    }
    return tally_top(&places);
}

/* A bound on what `place` held at once, or MODEL_UNKNOWN. Without a census, that is the size of the
 * whole process. */
static uint64_t most_held(const model *profile, tally_key place) {
    g_autofree uint64_t *peaks = g_new0(uint64_t, profile->process_count + 1);
    g_autofree uint64_t *live = g_new0(uint64_t, profile->census_count + 1);
    for (const model_live *row = profile->live; row < profile->live + profile->live_count; row++)
        live[row->census] += is_at(place, row->function, row->line) ? row->bytes : 0;
    for (uint32_t i = 0; i < profile->census_count; i++) {
        uint64_t *peak = &peaks[profile->censuses[i].process];
        *peak = MAX(*peak, live[i]);
    }
    for (uint32_t i = 0; !profile->census_count && i < profile->interval_count; i++) {
        const model_interval *interval = &profile->intervals[i];
        if (interval->peak_rss_bytes == MODEL_UNKNOWN)
            return MODEL_UNKNOWN;
        peaks[interval->process] = MAX(peaks[interval->process], interval->peak_rss_bytes);
    }
    uint64_t sum = 0;
    for (uint32_t i = 0; i < profile->process_count; i++)
        sum += peaks[i];
    return profile->census_count || profile->interval_count ? sum : MODEL_UNKNOWN;
}

void find_allocation_churn(inquiry *in) {
    const model *profile = in->profile;
    const model_metric *bytes = &profile->metrics[METRIC_ALLOC_BYTES];
    tally_entry top = findings_top_allocator(profile);
    double share = model_share(bytes, top.weight);
    if (share < CHURN_SHARE || (top.count < MANY_OBJECTS && top.weight < MANY_BYTES) ||
        !findings_is_sizeable(&profile->processes[0], top.weight) ||
        most_held(profile, top.key) > top.weight / 2 || findings_have(in, "heap-growth", top.key))
        return;
    bool is_own = in->code.traits[top.key.function] & CODE_OWN && !profile->filter.hide_library;
    finding *found = findings_add(
        in, top.key, share,
        say(in, "%s makes %s of %s, mostly for objects that do not last: %s%s objects, %s.%s",
            say_subject(in, top.key), say_share(in, share), say_whole(in, "allocated bytes"),
            bytes->estimated ? "about " : "", say_count(in, top.count), say_bytes(in, top.weight),
            say_own_caller(in, bytes, top.key.function)),
        is_own ? "Reuse one object, move the allocation out of the loop, or pass plain values."
               : "Run it less often, or keep its result.");
    findings_measure(found, top.weight, UNIT_BYTES);
    found->weight *= 0.9 * fraction_of(top.weight, MANY_BYTES);
}

static subtotals holders_in(const model *profile, uint32_t census) {
    subtotals places = subtotals_new();
    for (const model_live *row = profile->live; row < profile->live + profile->live_count; row++)
        if (row->census == census && row->function != MODEL_NONE)
            tally_add(&places, (tally_key){.function = row->function, .line = row->line},
                      row->count, row->bytes);
    return places;
}

static bool is_loaded_code(const inquiry *in, uint32_t census, tally_entry holder) {
    const model *profile = in->profile;
    uint64_t bytes = 0;
    for (const model_live *row = profile->live; row < profile->live + profile->live_count; row++)
        if (row->census == census && is_at(holder.key, row->function, row->line) &&
            profile->nodes[row->node].in_startup)
            bytes += row->bytes;
    bool is_own = in->code.traits[holder.key.function] & CODE_OWN && !profile->filter.hide_library;
    return !is_own && bytes > holder.weight / 2;
}

void find_heap_holder(inquiry *in) {
    const model *profile = in->profile;
    uint32_t largest = MODEL_NONE;
    for (uint32_t i = 0; i < profile->census_count; i++)
        if (profile->censuses[i].in_metrics &&
            (largest == MODEL_NONE ||
             profile->censuses[i].bytes > profile->censuses[largest].bytes))
            largest = i;
    /* Where most of the memory is outside the heap, naming the heap's largest part would
     * mislead. */
    if (largest == MODEL_NONE || findings_have(in, "outside-heap", NO_PLACE))
        return;
    const model_census *census = &profile->censuses[largest];
    /* Where a runtime fills its heap, only the last census is free of garbage. */
    if (model_runtime(&profile->processes[census->process])->fills_its_heap &&
        census->reason != VMS__CENSUS_EXIT)
        return;
    g_auto(subtotals) holders = holders_in(profile, largest);
    tally_entry top = tally_top(&holders);
    double share = fraction_of(top.weight, census->bytes);
    if (share < HOLDER_SHARE ||
        !findings_is_sizeable(&profile->processes[census->process], top.weight) ||
        findings_have(in, "heap-growth", top.key) || is_loaded_code(in, largest, top) ||
        !findings_is_held(in, largest, top.key, 0))
        return;
    finding *found = findings_add(
        in, top.key, share,
        say(in, "Objects from %s are %s of %s in the %s census%s: %s%s objects, %s.%s",
            say_place(in, top.key), say_share(in, share), say_whole(in, "live heap"),
            model_census_reason_name(census->reason), say_in_process(in, census->process),
            census->estimated ? "about " : "", say_count(in, top.count), say_bytes(in, top.weight),
            say_own_caller(in, &profile->metrics[METRIC_LIVE_BYTES], top.key.function)),
        "Let go of them sooner, process them as a stream, or store them more compactly.");
    findings_measure(found, top.weight, UNIT_BYTES);
    found->process = census->process;
}
