/* Adds up the samples by call path, line and state. */
#include "read/build.h"

static void add_state(const model *profile, row_set *states, uint32_t frame, model_state state) {
    state.node = profile->frames[frame].node;
    if (!(state.wall_ns || state.cpu_ns) || !model_process_of(profile, state.node)->has_states ||
        profile->nodes[state.node].function == MODEL_FN_PROFILER)
        return;
    const model_frame *script = model_script_frame(profile, frame);
    state.function = profile->nodes[script->node].function;
    state.line = script->line;
    uint32_t known = states->count;
    model_state *sums = rows_add(states, &state);
    if (states->count == known) {
        sums->wall_ns += state.wall_ns;
        sums->cpu_ns += state.cpu_ns;
    }
}

static void add_sampled_states(const draft_profile *draft, const selection *chosen,
                               row_set *states) {
    const model_sample *kept = draft->profile->samples;
    ROWS_EACH(const draft_sample, sample, &draft->samples) {
        if (chosen->fates[sample->node].node == MODEL_NONE)
            continue;
        model_state state = {.holder = MODEL_NONE,
                             .state = kept->state,
                             .wall_ns = kept->wall_ns,
                             .cpu_ns = kept->cpu_ns};
        if (sample->holder != MODEL_NONE) {
            state.holder = chosen->threads[sample->holder];
            state.holder_name = draft->thread_names->pdata[sample->holder];
        }
        add_state(draft->profile, states, kept++->frame, state);
    }
}

static void add_unsampled_time(const model *profile, row_set *states) {
    size_t size = (profile->node_count + 1) * sizeof(uint64_t);
    g_autofree uint64_t *wall = g_memdup2(profile->metrics[METRIC_WALL].node_self, size);
    g_autofree uint64_t *cpu = g_memdup2(profile->metrics[METRIC_CPU].node_self, size);
    ROWS_EACH(const model_state, state, states) {
        wall[state->node] -= state->wall_ns;
        cpu[state->node] -= state->cpu_ns;
    }
    for (uint32_t n = 0; n < profile->node_count; n++)
        add_state(profile, states, n,
                  (model_state){.holder = MODEL_NONE,
                                .state = MODEL_STATE_UNKNOWN,
                                .wall_ns = wall[n],
                                .cpu_ns = cpu[n]});
}

void build_states(draft_profile *draft, const selection *chosen) {
    model *profile = draft->profile;
    row_set states = KEYED_ROWS(model_state, state, NULL);
    if (profile->has_states) {
        add_sampled_states(draft, chosen, &states);
        add_unsampled_time(profile, &states);
    }
    profile->states = rows_steal(&states, &profile->state_count);
}
