/* Divides each function's entries and self time among its tiers. */
#include "read/build.h"

/* The tier of a frame is what the VM said on entry, and that of a sample is what was running later.
 * A VM may switch tiers without telling, so a function's samples decide if it has any. */
enum { BY_FRAMES, BY_SAMPLES, SOURCES };

typedef struct tier_weights {
    const char *tier;
    uint32_t function;
    uint64_t entries;
    uint64_t time[SOURCES];
} tier_weights;

static tier_weights *weights_of(row_set *tiers, uint32_t function, const char *tier) {
    return rows_add(tiers, &(tier_weights){.tier = tier, .function = function});
}

static void weigh_tiers(const draft_profile *draft, const selection *chosen, row_set *tiers) {
    const model *profile = draft->profile;
    ROWS_EACH(const draft_detail, detail, &draft->details) {
        if (!detail->tier || (detail->kind != DETAIL_TIER && detail->kind != VMS__DETAIL_SAMPLE))
            continue;
        const node_fate *fate = &chosen->fates[detail->node];
        if (fate->node == MODEL_NONE)
            continue;
        uint32_t function = profile->nodes[fate->node].function;
        if (profile->functions[function].kind > VMS_KIND_NATIVE)
            continue;
        tier_weights *weights = weights_of(tiers, function, detail->tier);
        weights->time[detail->kind == DETAIL_TIER ? BY_FRAMES : BY_SAMPLES] += detail->amount;
        if (detail->kind == DETAIL_TIER && !fate->hidden)
            weights->entries += detail->count;
    }
    ROWS_EACH(const draft_sample, sample, &draft->samples) {
        uint32_t node = chosen->fates[sample->node].node;
        if (!sample->tier || node == MODEL_NONE || !model_process_of(profile, node)->has_lines)
            continue;
        uint32_t function = profile->nodes[node].function;
        if (profile->functions[function].kind <= VMS_KIND_NATIVE)
            weights_of(tiers, function, sample->tier)->time[BY_SAMPLES] += sample->raw[WALL];
    }
    for (uint32_t i = 0; i < profile->jit_event_count; i++) {
        const model_jit_event *event = &profile->jit_events[i];
        if (event->kind == VMS_JIT_OSR && event->tier)
            weights_of(tiers, event->function, event->tier)->entries += event->count;
    }
}

void build_tiers(draft_profile *draft, const selection *chosen) {
    model *profile = draft->profile;
    g_auto(row_set) tiers = KEYED_ROWS(tier_weights, function, NULL);
    weigh_tiers(draft, chosen, &tiers);
    g_autofree tier_weights *sums = g_new0(tier_weights, profile->function_count);
    ROWS_EACH(const tier_weights, weights, &tiers)
    for (int source = 0; source < SOURCES; source++)
        sums[weights->function].time[source] += weights->time[source];

    profile->tiers = g_new(model_tier, tiers.count + 1);
    ROWS_EACH(const tier_weights, weights, &tiers) {
        uint32_t function = weights->function;
        int source = sums[function].time[BY_SAMPLES] ? BY_SAMPLES : BY_FRAMES;
        bool has_calls = model_measures(profile->functions[function].measured, METRIC_CALLS);
        const draft_tier *known = rows_find(&draft->tiers, &(draft_tier){.name = weights->tier});
        profile->tiers[profile->tier_count++] = (model_tier){
            .tier = weights->tier,
            .function = function,
            .execution = known ? known->execution : EXECUTION_UNKNOWN,
            .is_inlined = known && known->is_inlined,
            .entries = has_calls ? weights->entries : MODEL_UNKNOWN,
            .self_ns = in_proportion(profile->metrics[METRIC_WALL].function_self[function],
                                     weights->time[source], sums[function].time[source])};
    }
}
