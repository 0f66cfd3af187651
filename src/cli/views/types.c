#include "cli/views/cells.h"

static uint64_t misses_of(const model_site *site) {
    return site->observations - (site->seen_count ? site->seen[0].count : 0);
}

/* About how often the site met a type other than its usual one, with more weight on a site that no
 * inline cache can hold. A site that stopped at its limit is scaled up to its function's calls. */
static double instability(const model *profile, const model_site *site) {
    double runs = (double)site->observations;
    if (site->stopped)
        runs = MAX(runs, (double)profile->metrics[METRIC_CALLS].function_self[site->function]);
    double weight = site->state >= VMS_SITE_MEGAMORPHIC ? 2 : 1;
    return weight * runs * share_of((double)misses_of(site), (double)site->observations);
}

static int worse_first(const void *left, const void *right, void *context) {
    const model *profile = context;
    const model_site *a = *(model_site *const *)left, *b = *(model_site *const *)right;
    const uint64_t *time = profile->metrics[METRIC_WALL].function_self;
    const double keys[][2] = {{instability(profile, a), instability(profile, b)},
                              {(double)time[a->function], (double)time[b->function]},
                              {(double)a->observations, (double)b->observations}};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? 1 : -1;
    return 0;
}

static char *list_seen(const model_site *site) {
    GString *list = g_string_new(site->is_target ? "calls " : "");
    for (uint32_t i = 0; i < site->seen_count; i++) {
        const model_seen *seen = &site->seen[i];
        g_string_append_printf(list, "%s%s", i ? ", " : "", seen->name);
        if (seen->shape)
            g_string_append_printf(list, " (shape %u)", seen->shape);
        double percent = 100 * share_of((double)seen->count, (double)site->observations);
        /* Past four types a count is a lower bound, and a tiny one says nothing. */
        if (!site->other)
            g_string_append_printf(list, " %.1f%%", percent);
        else if (percent >= 1)
            g_string_append_printf(list, " %.0f%%+", floor(percent));
    }
    if (site->other)
        g_string_append(list, site->seen_count ? ", and others" : "none that the VM could name");
    return g_string_free(list, FALSE);
}

static int print(const report *request) {
    const model *profile = request->profile;
    g_autoptr(GPtrArray) sites = g_ptr_array_new();
    uint32_t unstable = 0;
    for (uint32_t i = 0; i < profile->site_count; i++) {
        if (profile->sites[i].observations)
            g_ptr_array_add(sites, &profile->sites[i]);
        unstable += profile->sites[i].state > VMS_SITE_MONOMORPHIC;
    }
    g_ptr_array_sort_with_data(sites, worse_first, (void *)profile);

    g_autoptr(text_table) table = table_new();
    table_column(table, "misses", COLUMN_COUNT, COLUMN_OPTIONAL);
    table_column(table, "observed", COLUMN_COUNT, COLUMN_OPTIONAL);
    table_column(table, "state", COLUMN_TEXT, 0);
    table_column(table, "operand", COLUMN_TEXT, 0);
    columns_function(table);
    for (guint i = 0; i < sites->len; i++) {
        const model_site *site = sites->pdata[i];
        cell_estimate(table, (double)misses_of(site), site->other > 0);
        table_number(table, (double)site->observations);
        table_text(table, model_site_state_name(site->state));
        table_style(table, site->state == VMS_SITE_MEGAMORPHIC ? STYLE_BAD : STYLE_PLAIN);
        table_text(table, site->operand);
        cells_function(table, profile, site->function, site->line);
        g_autofree char *seen = list_seen(site);
        table_remark(table, "%s%s", seen, site->stopped ? "; stopped at its limit" : "");
    }
    g_autofree char *all = phrase_count(sites->len, "site");
    g_autofree char *caption = g_strdup_printf(
        "%s, %u with more than one type. A miss is any type but the site's most frequent.", all,
        unstable);
    return report_table(request, table, caption, NULL);
}

const view types_view = {"types",
                         "Type feedback, with unstable hot sites first",
                         print,
                         15,
                         .needs = VMS_RECORD_TYPES,
                         .unfiltered = "A site's observations"};
