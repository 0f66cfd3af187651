/* The names that options, tables and views give to the model's constants. */
#include <string.h>

#include "read/model.h"

#define METRIC(its_name, its_title, its_unit)                                                      \
    { .name = (its_name), .title = (its_title), .unit = (its_unit) }

static const model_metric metrics[METRIC_COUNT] = {
    [METRIC_CALLS] = METRIC("calls", "calls", UNIT_COUNT),
    [METRIC_WALL] = METRIC("wall", "wall time", UNIT_NANOSECONDS),
    [METRIC_CPU] = METRIC("cpu", "CPU time", UNIT_NANOSECONDS),
    [METRIC_RAW_WALL] = METRIC("raw-wall", "raw wall time", UNIT_NANOSECONDS),
    [METRIC_RAW_CPU] = METRIC("raw-cpu", "raw CPU time", UNIT_NANOSECONDS),
    [METRIC_SAMPLES] = METRIC("samples", "samples", UNIT_COUNT),
    [METRIC_ALLOCS] = METRIC("allocs", "allocations", UNIT_COUNT),
    [METRIC_ALLOC_BYTES] = METRIC("alloc-bytes", "allocated bytes", UNIT_BYTES),
    [METRIC_LIVE] = METRIC("live", "live objects", UNIT_COUNT),
    [METRIC_LIVE_BYTES] = METRIC("live-bytes", "live bytes", UNIT_BYTES),
    [METRIC_LOCK_WAITS] = METRIC("lock-waits", "lock waits", UNIT_COUNT),
    [METRIC_LOCK_TIME] = METRIC("lock-time", "time waited for locks", UNIT_NANOSECONDS),
    [METRIC_DEOPTS] = METRIC("deopts", "deoptimisations", UNIT_COUNT),
    [METRIC_AWAIT] = METRIC("await", "await time", UNIT_NANOSECONDS)};

const model_metric *model_metric_describe(model_metric_id metric) { return &metrics[metric]; }

model_metric_id model_metric_find(const char *name) {
    if (strcmp(name, "time") == 0)
        return METRIC_WALL;
    model_metric_id metric = 0;
    while (metric < METRIC_COUNT && strcmp(metrics[metric].name, name) != 0)
        metric++;
    return metric;
}

vms_features model_metric_feature(model_metric_id metric) {
    static const vms_features features[METRIC_COUNT] = {
        [METRIC_CALLS] = VMS_RECORD_CALLS,      [METRIC_SAMPLES] = VMS_RECORD_SAMPLES,
        [METRIC_ALLOCS] = VMS_RECORD_ALLOC,     [METRIC_ALLOC_BYTES] = VMS_RECORD_ALLOC,
        [METRIC_LIVE] = VMS_RECORD_LIVE,        [METRIC_LIVE_BYTES] = VMS_RECORD_LIVE,
        [METRIC_LOCK_WAITS] = VMS_RECORD_LOCKS, [METRIC_LOCK_TIME] = VMS_RECORD_LOCKS,
        [METRIC_DEOPTS] = VMS_RECORD_JIT};
    return features[metric];
}

const char *model_kind_name(vms_kind kind) {
    return (const char *[]){"script", "native", "phase", "region"}[kind];
}

const char *model_jit_kind_name(vms_jit_kind kind) {
    return (const char *[]){"osr",      "one",         "all",         "abort",  "trap",
                            "compiled", "blacklisted", "specialised", "generic"}[kind];
}

const char *model_execution_name(model_execution how) {
    return (const char *[]){NULL, "interpreted", "specialised", "compiled", "native"}[how];
}

const char *model_site_state_name(vms_site_state state) {
    return (const char *[]){"empty",       "monomorphic",       "polymorphic", "skewed-polymorphic",
                            "megamorphic", "skewed-megamorphic"}[state];
}

const char *model_state_name(uint32_t state) {
    static const char *const names[MODEL_STATES] = {"running", "global-lock", "lock",
                                                    "blocked", "await",       "idle"};
    return names[state];
}

const char *model_age_name(vms__age age) {
    return (const char *[]){NULL, "young", "survivor", "old"}[age];
}

const char *model_census_reason_name(vms__census_reason reason) {
    return (const char *[]){"exit", "peak", "timer", "request"}[reason];
}

const char *model_feature_name(vms_features feature) {
    static const struct {
        vms_features flag;
        const char *name;
    } features[] = {{VMS_RECORD_CALLS, "calls"}, {VMS_RECORD_SAMPLES, "samples"},
                    {VMS_RECORD_ALLOC, "alloc"}, {VMS_RECORD_LIVE, "live"},
                    {VMS_RECORD_GC, "gc"},       {VMS_RECORD_JIT, "jit"},
                    {VMS_RECORD_TYPES, "types"}, {VMS_RECORD_LOCKS, "locks"},
                    {VMS_RECORD_TRACE, "trace"}, {VMS_RECORD_NATIVE, "native"}};
    for (size_t i = 0; i < G_N_ELEMENTS(features); i++)
        if (features[i].flag == feature)
            return features[i].name;
    return NULL;
}

const char *model_ending_name(model_ending ending) {
    static const char *const names[] = {
        [ENDING_CLEAN] = "clean", [ENDING_EXEC] = "exec", [ENDING_REFUSED] = "refused"};
    return names[ending];
}

const char *model_stage_name(model_stage stage) {
    static const char *const names[] = {[STAGE_STARTUP] = "startup", [STAGE_STEADY] = "steady"};
    return names[stage];
}

bool model_is_top_level(const model_function *function) {
    static const char *const names[] = {"<module>",     "<main>", "<top (required)>",
                                        "(main chunk)", "<unit>", NULL};
    return g_strv_contains(names, function->name);
}
