#include "analyze/startup.h"

static const double LEAST_SHARE = 0.005;

static const struct {
    const char *file; /* The end of its path. NULL matches any function, native ones too. */
    const char *name; /* A glob. */
} loaders[] = {{NULL, "require"},
               {NULL, "Kernel#require"},
               {NULL, "Kernel.require"},
               {NULL, "Kernel#require_relative"},
               {NULL, "Kernel#load"},
               {"/bundler.rb", "*setup"},
               {"/bundler.rb", "*require"},
               {"/rails/application.rb", "*initialize!"},
               {"/rack/builder.rb", "*parse_file"},
               {"/rack/builder.rb", "*new_from_string"},
               {"/unicorn/http_server.rb", "*build_app!"},
               {"/importlib/_bootstrap.py", "*"},
               {"/importlib/_bootstrap_external.py", "*"},
               {"/importlib/metadata/__init__.py", "*"},
               {"/django/__init__.py", "setup"},
               {"/gunicorn/util.py", "import_app"},
               {"/uvicorn/config.py", "Config.load"},
               {NULL, "java.lang.ClassLoader.loadClass"},
               {NULL, "sun.launcher.LauncherHelper.checkAndLoadMain"}};

bool startup_loads_code(const model_function *function) {
    if (function->kind == VMS_KIND_PHASE)
        return g_str_equal(function->name, "(start Rakudo)") ||
               g_str_equal(function->name, "(jvm start-up)");
    for (size_t i = 0; function->library && i < G_N_ELEMENTS(loaders); i++) {
        if (!loaders[i].file
                ? g_str_equal(loaders[i].name, function->name)
                : function->file && g_str_has_suffix(function->file, loaders[i].file) &&
                      vms__text_matches(loaders[i].name, function->name))
            return true;
    }
    return false;
}

static bool is_recorded(const model *profile) {
    for (uint32_t n = 0; n < profile->node_count; n++)
        if (profile->nodes[n].in_startup)
            return true;
    for (uint32_t i = 0; i < profile->sample_count; i++)
        if (profile->samples[i].in_startup)
            return true;
    return false;
}

static uint64_t figure_of_sample(const model_sample *sample, model_metric_id id) {
    const uint64_t figures[METRIC_COUNT] = {[METRIC_WALL] = sample->wall_ns,
                                            [METRIC_CPU] = sample->cpu_ns,
                                            [METRIC_RAW_WALL] = sample->raw_wall_ns,
                                            [METRIC_RAW_CPU] = sample->raw_cpu_ns,
                                            [METRIC_SAMPLES] = sample->count};
    return figures[id];
}

enum { WITHOUT_STARTUP = 1, WITHOUT_IDLENESS = 2 };

static uint64_t *frames_without(const model *profile, model_metric_id id, unsigned parts) {
    uint64_t *values =
        g_memdup2(profile->metrics[id].frame_self, (profile->frame_count + 1) * sizeof(uint64_t));
    bool drops_startup = parts & WITHOUT_STARTUP, drops_idleness = parts & WITHOUT_IDLENESS;
    for (const model_sample *sample = profile->samples;
         sample < profile->samples + profile->sample_count; sample++)
        if ((drops_startup && sample->in_startup) ||
            (drops_idleness && sample->state == VMS_STATE_IDLE))
            values[sample->frame] -= figure_of_sample(sample, id);
    for (uint32_t f = 0; f < profile->frame_count; f++) {
        const model_node *node = &profile->nodes[profile->frames[f].node];
        if ((drops_startup && node->in_startup) ||
            (drops_idleness && profile->threads[node->thread].is_service))
            values[f] = 0;
    }
    return values;
}

static model_metric *metric_without(const model *profile, model_metric_id id, unsigned parts) {
    model_metric *steady = g_memdup2(&profile->metrics[id], sizeof *steady);
    steady->frame_self = frames_without(profile, id, parts);
    steady->node_self = g_new0(uint64_t, profile->node_count + 1);
    for (uint32_t f = 0; f < profile->frame_count; f++)
        steady->node_self[profile->frames[f].node] += steady->frame_self[f];
    model_add_up(profile, steady);
    return steady;
}

model_metric *startup_leave_out(const model *profile, model_metric_id id) {
    return metric_without(profile, id, WITHOUT_STARTUP);
}

void startup_metric_free(model_metric *steady) {
    g_free(steady->frame_self);
    g_free(steady->node_self);
    g_free(steady->node_total);
    g_free(steady->function_self);
    g_free(steady->function_total);
    g_free(steady);
}

model_metric *startup_steady_state(const model *profile, model_metric_id id) {
    const model_metric *whole = &profile->metrics[id];
    if (!whole->available || profile->filter.stage || !is_recorded(profile))
        return NULL;
    g_autoptr(model_metric) steady = startup_leave_out(profile, id);
    return model_share(whole, whole->sum - steady->sum) < LEAST_SHARE ? NULL
                                                                      : g_steal_pointer(&steady);
}

static bool has_idled(const model *profile) {
    for (uint32_t i = 0; i < profile->thread_count; i++)
        if (profile->threads[i].left_out_ns && !profile->threads[i].is_service)
            return true;
    for (uint32_t i = 0; i < profile->sample_count; i++) {
        const model_sample *sample = &profile->samples[i];
        uint32_t thread = profile->nodes[profile->frames[sample->frame].node].thread;
        if (sample->state == VMS_STATE_IDLE && sample->wall_ns &&
            !profile->threads[thread].is_service)
            return true;
    }
    return false;
}

/* If start-up is most of a program that never waits for work, the user wants to see it, so it is
 * not left out. */
bool startup_ranks_steady_state(const model *profile, const model_metric *whole,
                                const model_metric *steady) {
    return steady && steady->sum && (steady->sum >= whole->sum / 2 || has_idled(profile));
}

model_metric *startup_ranked_wall(const model *profile, bool *is_steady) {
    g_autoptr(model_metric) whole = metric_without(profile, METRIC_WALL, WITHOUT_IDLENESS);
    g_autoptr(model_metric) steady =
        profile->filter.stage || !is_recorded(profile)
            ? NULL
            : metric_without(profile, METRIC_WALL, WITHOUT_IDLENESS | WITHOUT_STARTUP);
    *is_steady = steady && model_share(whole, whole->sum - steady->sum) >= LEAST_SHARE &&
                 startup_ranks_steady_state(profile, whole, steady);
    return *is_steady ? g_steal_pointer(&steady) : g_steal_pointer(&whole);
}
