#include "analyze/breakdown.h"
#include "analyze/findings.h"
#include "html/html.h"
#include "html/page.h"

#include <math.h>

static json_t *feature_names(vms_features features) {
    json_t *names = json_array();
    for (vms_features flag = 1; flag & VMS_RECORD_ALL; flag <<= 1)
        if (features & flag)
            json_array_append_new(names, json_string(model_feature_name(flag)));
    return names;
}

static void add_run(page *out) {
    const model *profile = out->profile;
    vms_features supported = 0;
    for (uint32_t i = 0; i < profile->process_count; i++)
        supported |= profile->processes[i].supported;
    json_t *run =
        json_pack("{so so so so so sb}", "command", page_text(profile->command), "startMs",
                  page_figure(profile->realtime_ns / 1000000), "durationNs",
                  page_figure(profile->duration_ns), "recorded", feature_names(profile->features),
                  "supported", feature_names(supported), "filtered", profile->filtered);
    json_object_set_new(out->json, "run", run);

    json_t *warnings = page_array(run, "warnings");
    for (uint32_t i = 0; i < profile->warning_count; i++)
        json_array_append_new(warnings, page_text(profile->warnings[i]));
}

static void add_findings(page *out) {
    g_autoptr(GArray) findings = findings_of(out->profile);
    json_t *list = page_array(out->json, "findings");
    for (guint i = 0; i < findings->len; i++) {
        const finding *found = &g_array_index(findings, finding, i);
        json_array_append_new(
            list, json_pack("{ss so so so so so}", "rule", found->rule, "fn",
                            page_function(out, found->function), "line", page_figure(found->line),
                            "share", isnan(found->share) ? json_null() : json_real(found->share),
                            "what", page_text(found->what), "advice", page_text(found->advice)));
    }
}

static void add_breakdown(page *out) {
    g_autoptr(breakdown) parts = breakdown_of(out->profile);
    json_t *totals = page_object(out->json, "breakdown");
    for (breakdown_part part = 0; part < PART_COUNT; part++)
        json_object_set_new(totals, breakdown_part_name(part), page_figure(parts->wall_ns[part]));
    json_t *main_parts = page_array(out->json, "mainParts");
    for (uint32_t i = 0; i < out->profile->function_count; i++)
        if (out->named[i])
            json_array_append_new(main_parts, page_text(breakdown_part_name(parts->main_part[i])));
}

bool html_write(const model *profile, const html_options *options, FILE *out, GError **error) {
    g_auto(page) report;
    page_begin(&report, profile);
    page_add_metrics(&report, "metrics", profile->metrics);
    add_run(&report);
    add_findings(&report);
    page_add_tree(&report);
    page_add_edges(&report);
    if (!page_add_tables(&report, error))
        return false;
    page_add_functions(&report);
    add_breakdown(&report);
    if (options->with_source)
        page_add_sources(&report, options);
    page_write(&report, out);
    return true;
}
