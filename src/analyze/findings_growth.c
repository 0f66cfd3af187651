/* The rule about memory that keeps growing. */
#include "analyze/findings_sizes.h"
#include "analyze/growth.h"
#include "analyze/work_change.h"

static const double GROWTH_SHARE = 0.1;
enum {
    CANDIDATES = 5,
    MOST_PROCESSES = 8, /* How many are searched for a line that grows. */
    LARGE_GROWTH = 16000000,
    PRESSING_BYTES = 200000000
};

/* The least size in the last part, if that has several. */
static uint64_t last_floor(const series *sizes) {
    guint count = sizes->len / SERIES_PARTS;
    uint64_t floor = count >= SERIES_PARTS ? UINT64_MAX : 0;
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
    const char *subject; /* What grew, in words, if no line is known. */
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

static leak growing_process(const inquiry *in, uint32_t process, const process_sizes *sizes) {
    const model_process *run = &in->profile->processes[process];
    leak found = {.process = process, .place = NO_PLACE};
    const series *grown = NULL;
    if (sizes->collected->len >= 2 * SERIES_PARTS && steady_rise(sizes->collected) &&
        sizes->last_collection_ns >= run->start_ns + run->duration_ns / 3) {
        grown = sizes->collected;
        found.subject = "The heap that is left after collection";
    } else if (!model_runtime(run)->fills_its_heap && resident_rise(sizes) &&
               explained_bytes(sizes) >= resident_rise(sizes)) {
        grown = sizes->resident;
        found.subject = "Resident memory";
    }
    /* A job that moves from step to step keeps what one step made for the next. Only growth while
     * the same code runs suggests a leak. */
    if (!grown || (!in->work.has_requests &&
                   work_moves_on(in->profile, process, in->work.startup_ns[process])))
        return (leak){0};
    found.from = first_of(grown);
    found.to = grown == sizes->resident ? largest_of(grown) : last_of(grown);
    return excess(found.to, found.from) >= LARGE_GROWTH ? found : (leak){0};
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
