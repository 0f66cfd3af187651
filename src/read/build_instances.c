/* Gives the model the slow instances and the stalls that the filters left. */
#include "read/build.h"

/* For each instance of the draft, its id in the model, or MODEL_NONE. */
static uint32_t *keep_instances(draft_profile *draft, const selection *chosen) {
    model *profile = draft->profile;
    uint32_t *kept = g_new(uint32_t, draft->instances.count + 1);
    profile->instances = g_new(model_instance, draft->instances.count + 1);
    for (uint32_t i = 0; i < draft->instances.count; i++) {
        const draft_instance *instance = rows_at(&draft->instances, i);
        uint32_t node = chosen->fates[instance->node].node;
        kept[i] = node == MODEL_NONE ? MODEL_NONE : profile->instance_count;
        if (node != MODEL_NONE)
            profile->instances[profile->instance_count++] =
                (model_instance){node, draft_keep_function(draft, instance->region),
                                 instance->start_ns, instance->duration_ns};
    }
    return kept;
}

static void add_part(row_set *parts, model_instance_part part) {
    if (part.instance == MODEL_NONE || !(part.time_ns || part.cpu_ns))
        return;
    model_instance_part *sums =
        rows_add(parts, &(model_instance_part){part.instance, part.frame, part.state, 0, 0});
    sums->time_ns += part.time_ns;
    sums->cpu_ns += part.cpu_ns;
}

static void add_samples(const draft_profile *draft, const selection *chosen, const uint32_t *kept,
                        row_set *parts) {
    const model_sample *shown = draft->profile->samples;
    ROWS_EACH(const draft_sample, sample, &draft->samples) {
        if (chosen->fates[sample->node].node == MODEL_NONE)
            continue;
        for (int i = 0; i < VMS__SAMPLE_INSTANCES; i++)
            if (sample->instances[i])
                add_part(parts, (model_instance_part){kept[sample->instances[i] - 1], shown->frame,
                                                      shown->state, shown->wall_ns, shown->cpu_ns});
        shown++;
    }
}

static void keep_stalls(draft_profile *draft, const selection *chosen) {
    model *profile = draft->profile;
    uint32_t count;
    profile->stalls = rows_steal(&draft->stalls, &count);
    for (uint32_t i = 0; i < count; i++) {
        model_stall stall = profile->stalls[i];
        stall.thread = chosen->threads[stall.thread];
        if (stall.thread == MODEL_NONE)
            continue;
        stall.entry = draft_keep_function(draft, stall.entry);
        profile->stalls[profile->stall_count++] = stall;
    }
}

void build_instances(draft_profile *draft, const selection *chosen) {
    g_autofree uint32_t *kept = keep_instances(draft, chosen);
    row_set parts = KEYED_ROWS(model_instance_part, state, NULL);
    if (draft->instances.count)
        add_samples(draft, chosen, kept, &parts);
    ROWS_EACH(const draft_instance_wait, wait, &draft->instance_waits)
    if (wait->node == MODEL_NONE || wait->frame != MODEL_NONE)
        add_part(&parts, (model_instance_part){kept[wait->instance], wait->frame, VMS_STATE_AWAIT,
                                               wait->time_ns, 0});
    draft->profile->instance_parts = rows_steal(&parts, &draft->profile->instance_part_count);
    keep_stalls(draft, chosen);
}
