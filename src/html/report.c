#include "analyze/breakdown.h"
#include "analyze/collections.h"
#include "analyze/findings.h"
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

/* The options that chose this part of the profile, as they would be typed. */
static json_t *filter_words(const model_filter *filter) {
    json_t *words = json_array();
    const char *const texts[][2] = {{"--focus", filter->focus},
                                    {"--region", filter->region},
                                    {"--process", filter->process},
                                    {"--thread", filter->thread},
                                    {"--census", filter->census}};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autofree char *text = texts[i][1] ? text_line(texts[i][1]) : NULL;
        g_autofree char *quoted = text ? g_shell_quote(text) : NULL;
        if (quoted)
            json_array_append_new(words, json_sprintf("%s %s", texts[i][0], quoted));
    }
    if (filter->from_ns)
        json_array_append_new(words, json_sprintf("--from %.9gs", (double)filter->from_ns / 1e9));
    if (filter->to_ns)
        json_array_append_new(words, json_sprintf("--to %.9gs", (double)filter->to_ns / 1e9));
    g_autoptr(GString) states = g_string_new(NULL);
    for (uint32_t state = 0; state < MODEL_STATE_UNKNOWN; state++)
        if ((filter->states >> state) & 1)
            g_string_append_printf(states, "%s%s", states->len ? "," : "", model_state_name(state));
    if (states->len)
        json_array_append_new(words, json_sprintf("--state %s", states->str));
    if (filter->hide_library)
        json_array_append_new(words, json_string("--hide-library"));
    return words;
}

static void add_run(page *out) {
    const model *profile = out->profile;
    vms_features supported = 0;
    for (uint32_t i = 0; i < profile->process_count; i++)
        supported |= profile->processes[i].supported;
    /* The page offers it to be pasted, so it is neither escaped nor cut. */
    g_autofree char *command = text_utf8(profile->command);
    json_t *run =
        json_pack("{so ss so so so so so so so so sb sb}", "title", page_text(profile->command),
                  "command", command, "directory",
                  page_text(profile->process_count ? profile->processes[0].directory : ""), "path",
                  page_text(profile->path), "startMs", page_figure(profile->realtime_ns / 1000000),
                  "fromNs", page_figure(profile->filter.from_ns), "durationNs",
                  page_figure(profile->duration_ns), "recorded", feature_names(profile->features),
                  "supported", feature_names(supported), "filter", filter_words(&profile->filter),
                  "hasStates", profile->has_states, "hasLines", profile->has_lines);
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
    for (uint32_t i = 0; i < out->profile->function_count; i++)
        if (out->named[i])
            json_array_append_new(main_parts, page_text(breakdown_part_name(parts->main_part[i])));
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

/* All that changes when libraries are hidden. */
static bool add_contents(page *out, GError **error) {
    page_add_metrics(out, "metrics", out->profile->metrics);
    add_findings(out);
    page_add_tree(out);
    page_add_moments(out);
    page_add_edges(out);
    page_add_scopes(out);
    if (out->profile->await_count || out->profile->instance_count)
        out->blames = blame_frames(out->profile);
    page_add_ledgers(out);
    page_add_regions(out);
    if (!page_add_tables(out, error))
        return false;
    page_add_functions(out);
    add_breakdown(out);
    return true;
}

static guint hash_function(const void *pointer) {
    const model_function *function = pointer;
    return g_str_hash(function->name) * 31 + function->line +
           (function->file ? g_str_hash(function->file) : 0);
}

static gboolean same_function(const void *left, const void *right) {
    const model_function *a = left, *b = right;
    return a->line == b->line && a->kind == b->kind && g_str_equal(a->name, b->name) &&
           g_strcmp0(a->file, b->file) == 0;
}

/* A function keeps its id when libraries are hidden, so that the address keeps its meaning. */
static uint32_t *ids_in(const model *whole, const model *part) {
    g_autoptr(GHashTable) known = g_hash_table_new(hash_function, same_function);
    for (uint32_t i = 0; i < whole->function_count; i++)
        g_hash_table_add(known, &whole->functions[i]);
    uint32_t *ids = g_new(uint32_t, part->function_count);
    for (uint32_t i = 0; i < part->function_count; i++) {
        const model_function *match = g_hash_table_lookup(known, &part->functions[i]);
        ids[i] = match ? (uint32_t)(match - whole->functions) : whole->function_count + i;
    }
    return ids;
}

static bool add_without_libraries(page *out, const model *profile, GError **error) {
    g_auto(page) part;
    page_begin(&part, profile);
    part.ids = ids_in(out->profile, profile);
    if (!add_contents(&part, error))
        return false;
    for (uint32_t i = 0; i < profile->function_count; i++)
        if (part.named[i] && part.ids[i] < out->profile->function_count)
            out->named[part.ids[i]] = true;
    json_object_set(out->json, "withoutLibraries", part.json);
    return true;
}

bool html_write(const model *profile, const html_options *options, FILE *out, GError **error) {
    g_auto(page) report;
    page_begin(&report, profile);
    page_add_units(&report);
    add_run(&report);
    add_collection_totals(&report);
    if (!add_contents(&report, error) ||
        (options->without_libraries &&
         !add_without_libraries(&report, options->without_libraries, error)))
        return false;
    if (options->with_source)
        page_add_sources(&report, options);
    page_write(&report, out);
    return true;
}
