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
    cli_fail("%s did not record %s; it has %s", profile->path, profile->metrics[metric].title,
             *names ? names : "no metric");
    return false;
}
