#include "analyze/breakdown.h"
#include "analyze/collections.h"
#include "analyze/findings.h"
#include "analyze/overview.h"
#include "html/html.h"
#include "html/page.h"
#include "read/text.h"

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
    /* The page offers the command line for pasting, so it is neither escaped nor cut. */
    g_autofree char *command = text_utf8(profile->command);
    g_autofree char *filter = overview_filters(profile);
    json_t *run =
        json_pack("{so ss so so so so so so so so sb sb}", "title", page_text(profile->command),
                  "command", command, "directory",
                  page_text(profile->process_count ? profile->processes[0].directory : ""), "path",
                  page_text(profile->path), "startMs", page_figure(profile->realtime_ns / 1000000),
                  "fromNs", page_figure(profile->filter.from_ns), "durationNs",
                  page_figure(profile->duration_ns), "recorded", feature_names(profile->features),
                  "supported", feature_names(supported), "filter", page_text(filter ? filter : ""),
                  "hasStates", profile->has_states, "hasLines", profile->has_lines);
    json_object_set_new(out->json, "run", run);
    json_object_set_new(run, "onClock", json_boolean(profile->on_clock));
    g_autofree char *labels = overview_labels(profile);
    json_object_set_new(run, "labels", page_text(labels ? labels : ""));

    json_t *unseen = page_array(run, "unseenJit");
    for (vms_jit_kind kind = 0; kind <= VMS_JIT_GENERIC; kind++)
        if (profile->unseen_jit & VMS_JIT_BIT(kind))
            json_array_append_new(unseen, json_string(model_jit_kind_name(kind)));

    json_t *warnings = page_array(run, "warnings");
    for (uint32_t i = 0; i < profile->warning_count; i++)
        json_array_append_new(warnings, page_text(profile->warnings[i]));
}

void page_add_findings(page *out, json_t *parent) {
    g_autoptr(GArray) findings = findings_of(out->profile);
    json_t *list = page_array(parent, "findings");
    for (guint i = 0; i < findings->len; i++) {
        const finding *found = &g_array_index(findings, finding, i);
        json_array_append_new(
            list, json_pack("{ss so so so so so}", "rule", found->rule, "fn",
                            page_function(out, found->function), "line", page_figure(found->line),
                            "share", page_real(found->share), "what", page_text(found->what),
                            "advice", page_text(found->advice)));
    }
}

static void add_breakdown(page *out) {
    g_autoptr(breakdown) parts = breakdown_of(out->profile);
    json_t *totals = page_object(out->json, "breakdown");
    for (breakdown_part part = 0; part < PART_COUNT; part++)
        json_object_set_new(totals, breakdown_part_name(part), page_figure(parts->wall_ns[part]));
    json_t *main_parts = page_array(out->json, "mainParts");
    json_t *kind_parts = page_array(out->json, "kindParts");
    for (uint32_t i = 0; i < out->profile->function_count; i++) {
        if (!out->named[i])
            continue;
        json_array_append_new(main_parts, page_text(breakdown_part_name(parts->main_part[i])));
        json_array_append_new(kind_parts, page_text(breakdown_part_name(parts->kind_part[i])));
    }
    json_t *tier_parts = page_object(out->json, "tierParts");
    for (uint32_t i = 0; i < out->profile->tier_count; i++) {
        const model_tier *tier = &out->profile->tiers[i];
        if (breakdown_part_of_tier(tier) != PART_SCRIPT)
            json_object_set_new(tier_parts, tier->tier,
                                json_string(breakdown_part_name(breakdown_part_of_tier(tier))));
    }
}

static void add_collection_totals(page *out) {
    collection_totals totals = collection_totals_of(out->profile);
    json_object_set_new(out->json, "gcTotals",
                        json_pack("{sf sf so so so sf sb}", "count", totals.count, "full",
                                  totals.full, "duration_ns", page_real(totals.time_ns),
                                  "max_pause_ns", page_real(totals.longest_pause_ns),
                                  "cleared_bytes", page_real(totals.cleared_bytes), "elapsed_ns",
                                  totals.elapsed_ns, "estimated", totals.estimated));
}

/* Adds everything that changes with the page's switches. */
static bool add_contents(page *out, GError **error) {
    page_add_metrics(out, "metrics", out->profile->metrics);
    page_add_findings(out, out->json);
    page_add_tree(out);
    page_add_moments(out);
    page_add_edges(out);
    page_add_scopes(out);
    page_add_ledgers(out);
    page_add_regions(out);
    page_add_summary(out);
    if (!page_add_tables(out, error))
        return false;
    page_add_functions(out);
    page_add_tier_weights(out);
    page_add_tallies(out);
    add_breakdown(out);
    return true;
}

static bool add_variant(page *out, page *sources, const model *profile, int switches,
                        GError **error) {
    g_auto(page) variant;
    page_begin(&variant, profile);
    page_share_ids(&variant, sources->profile);
    if (!add_contents(&variant, error))
        return false;
    page_name_alike(sources, &variant);
    page_drop_repeats(&variant, out);
    json_array_set(json_object_get(out->json, "variants"), (size_t)switches, variant.json);
    return true;
}

static void add_sources(page *out, page *sources, const html_options *options) {
    page_name_alike(sources, out);
    page_add_metrics(sources, "metrics", sources->profile->metrics);
    page_add_sources(sources, options);
    json_object_set(out->json, "sources", json_object_get(sources->json, "sources"));
    json_array_extend(json_object_get(out->json, "omissions"),
                      json_object_get(sources->json, "omissions"));
}

bool html_write(const model *profile, const html_options *options, FILE *out, GError **error) {
    const model *with_idle = options->variants[HTML_SHOWS_IDLE];
    /* The model of this page has every function, and gives them their ids. */
    g_auto(page) sources;
    page_begin(&sources, with_idle ? with_idle : profile);
    g_auto(page) report;
    page_begin(&report, profile);
    page_share_ids(&report, sources.profile);
    page_add_units(&report);
    add_run(&report);
    add_collection_totals(&report);
    if (!add_contents(&report, error) ||
        !page_add_sites_by_process(&report, sources.profile, options, error))
        return false;
    page_add_chosen_findings(&report, sources.profile, options);
    json_object_set_new(report.json, "variants", json_pack("[nnnn]"));
    for (int switches = 1; switches < HTML_VARIANTS; switches++)
        if (options->variants[switches] &&
            !add_variant(&report, &sources, options->variants[switches], switches, error))
            return false;
    if (options->with_source)
        add_sources(&report, &sources, options);
    page_write(&report, out);
    return true;
}
