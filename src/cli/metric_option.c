#include "cli/metric_option.h"

#include "cli/command.h"

/* All of them for a NULL profile. */
static char *metric_names(const model *profile) {
    GString *names = g_string_new(NULL);
    for (model_metric_id metric = 0; metric < METRIC_COUNT; metric++)
        if (!profile || profile->metrics[metric].available)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "",
                                   model_metric_describe(metric)->name);
    return g_string_free(names, FALSE);
}

bool metric_parse(const char *name, model_metric_id *metric) {
    *metric = model_metric_find(name);
    if (*metric != METRIC_COUNT)
        return true;
    g_autofree char *names = metric_names(NULL);
    cli_usage_error("unknown metric '%s'; choose from %s", name, names);
    return false;
}

bool metric_require(const model *profile, model_metric_id metric) {
    if (profile->metrics[metric].available)
        return true;
    g_autofree char *names = metric_names(profile);
    const char *title = profile->metrics[metric].title;
    vms_features feature = model_metric_feature(metric);
    if (profile->filtered && (profile->features & feature)) {
        cli_fail("the filters leave no %s in %s", title, profile->path);
        return false;
    }
    bool can_record = false;
    for (uint32_t i = 0; i < profile->process_count; i++)
        can_record |= (profile->processes[i].supported & ~profile->features & feature) != 0;
    cli_fail("%s did not record %s; it has %s%s%s", profile->path, title,
             *names ? names : "no metric", can_record ? ". Add --record " : "",
             can_record ? model_feature_name(feature) : "");
    return false;
}
