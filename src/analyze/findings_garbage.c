/* A census includes garbage. This tells a line whose objects are in use from one whose objects only
 * await collection. */
#include "analyze/findings_rule.h"

static const double SURVIVING_PART = 0.8;

/* A line's objects in one census. */
typedef struct holding {
    uint64_t count;
    uint64_t bytes;
    uint64_t first_ns; /* When the line first ran. */
    /* The most objects of these types that any one collection freed. The bytes are MODEL_UNKNOWN
     * where a free reports less than a census counts. */
    uint64_t harvest_count;
    uint64_t harvest_bytes;
} holding;

/* How many collections came too long before a census to say anything about it. The first ones free
 * what start-up left. */
static uint64_t collections_long_past(const model *profile, const model_census *census) {
    const model_process *process = &profile->processes[census->process];
    if (census->time_ns < process->start_ns + process->duration_ns / 2)
        return 0;
    uint64_t last = 0;
    for (const model_free *row = profile->frees; row < profile->frees + profile->free_count; row++)
        last = row->process == census->process ? MAX(last, row->gc) : last;
    return last / 4;
}

static holding holding_of(const model *profile, uint32_t id, tally_key place) {
    const model_census *census = &profile->censuses[id];
    holding held = {.first_ns = census->time_ns};
    g_auto(subtotals) types = subtotals_new();
    for (const model_live *row = profile->live; row < profile->live + profile->live_count; row++)
        if (row->census == id && row->function == place.function && row->line == place.line) {
            subtotals_at(&types, (subtotal_key){.text = row->type});
            held.count += row->count;
            held.bytes += row->bytes;
            held.first_ns = MIN(held.first_ns, profile->nodes[row->node].first_ns);
        }
    g_auto(subtotals) collections = subtotals_new();
    uint64_t skipped = collections_long_past(profile, census);
    for (const model_free *row = profile->frees; row < profile->frees + profile->free_count; row++)
        if (row->process == census->process && row->gc > skipped &&
            subtotals_find(&types, (subtotal_key){.text = row->type}))
            tally_add(&collections, (tally_key){.line = (uint32_t)row->gc}, row->count, row->bytes);
    g_autoptr(GArray) harvests = tally_ranked(&collections);
    for (guint i = 0; i < harvests->len; i++) {
        held.harvest_count = MAX(held.harvest_count, g_array_index(harvests, tally_entry, i).count);
        held.harvest_bytes =
            MAX(held.harvest_bytes, g_array_index(harvests, tally_entry, i).weight);
    }
    if (model_runtime(&profile->processes[census->process])->frees_omit_buffers)
        held.harvest_bytes = MODEL_UNKNOWN;
    return held;
}

/* Whether the collector worked in the last `part` of the time from a moment up to a census. */
static bool was_collected(const inquiry *in, const model_census *census, uint64_t from_ns,
                          double part) {
    const model *profile = in->profile;
    uint64_t to_ns = census->time_ns;
    from_ns = to_ns - (uint64_t)(part * (double)(to_ns - MIN(from_ns, to_ns)));
    for (const model_gc *gc = profile->gcs; gc < profile->gcs + profile->gc_count; gc++)
        if (gc->process == census->process && gc->start_ns >= from_ns && gc->start_ns < to_ns)
            return true;
    for (const model_sample *sample = profile->samples;
         sample < profile->samples + profile->sample_count; sample++)
        if (in->code.frames[sample->frame].traits & CODE_COLLECTS && sample->end_ns >= from_ns &&
            sample->start_ns < to_ns && process_of_frame(profile, sample->frame) == census->process)
            return true;
    return false;
}

/* Samples may miss a quick collection. But Lua collects whenever its heap has doubled, so most of
 * the heap cannot have been made since the last. */
static bool has_outgrown_a_cycle(const model *profile, const model_census *census, uint64_t bytes) {
    if (!model_runtime(&profile->processes[census->process])->collects_when_doubled ||
        fraction_of(bytes, census->bytes) < SURVIVING_PART)
        return false;
    for (const model_free *row = profile->frees; row < profile->frees + profile->free_count; row++)
        if (row->process == census->process && row->gc)
            return true;
    return false;
}

static uint64_t objects_made(const model *profile, uint32_t process, tally_key place) {
    uint64_t made = 0;
    for (const model_allocation *row = profile->allocations;
         row < profile->allocations + profile->allocation_count; row++)
        if (row->function == place.function && row->line == place.line &&
            model_process_of(profile, row->node) == &profile->processes[process])
            made += row->count;
    return made;
}

bool findings_is_held(const inquiry *in, uint32_t id, tally_key place, uint64_t floor_bytes) {
    const model *profile = in->profile;
    const model_census *census = &profile->censuses[id];
    holding held = holding_of(profile, id, place);
    /* Garbage is what the next collection will free, and a cycle may be twice the one before. */
    bool exceeds_garbage =
        held.count / 2 >= held.harvest_count || held.bytes / 2 >= held.harvest_bytes;
    if (exceeds_garbage && profile->processes[census->process].host_flags & VMS_HOST_SHORT_LIVED)
        return true;
    if (!was_collected(in, census, held.first_ns, 0.75) &&
        !has_outgrown_a_cycle(profile, census, held.bytes))
        return false;
    bool mostly_survives =
        !filter_has_stretch(&profile->filter) &&
        fraction_of(held.count, objects_made(profile, census->process, place)) >= SURVIVING_PART;
    bool follows_collection =
        census->reason == VMS__CENSUS_REQUEST && was_collected(in, census, held.first_ns, 0.02);
    return exceeds_garbage || mostly_survives || follows_collection ||
           (floor_bytes > held.harvest_bytes && was_collected(in, census, held.first_ns, 0.25));
}
