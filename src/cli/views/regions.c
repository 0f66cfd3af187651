#include "cli/views/regions.h"

#include <stdlib.h>

#include "analyze/regions.h"
#include "cli/views/cells.h"

enum { BRIEF_ROWS = 5, EXPLAINED_REGIONS = 3, EXPLAINING_LINES = 5 };

static text_table *region_table(const model *profile, const GArray *regions) {
    text_table *table = table_new();
    table_column(table, "count", COLUMN_COUNT, 0);
    table_column(table, "median", COLUMN_TIME, 0);
    table_column(table, "p99", COLUMN_TIME, 0);
    table_column(table, "max", COLUMN_TIME, COLUMN_OPTIONAL);
    table_column(table, "total", COLUMN_TIME, COLUMN_OPTIONAL);
    table_column(table, "cpu", COLUMN_TIME, 0);
    table_column(table, "await", COLUMN_TIME, COLUMN_OPTIONAL | COLUMN_IF_KNOWN);
    table_column(table, "region", COLUMN_TEXT, 0);
    for (guint i = 0; i < regions->len; i++) {
        const region_summary *region = &g_array_index(regions, region_summary, i);
        const uint64_t figures[] = {region->count, region->p50_ns, region->p99_ns, region->max_ns,
                                    region->total_ns};
        for (size_t f = 0; f < G_N_ELEMENTS(figures); f++)
            cell_estimate(table, figure_of(figures[f]), region->estimated);
        cell_time(table, profile, figure_of(region->cpu_ns));
        cell_estimate(table, figure_of(region->await_ns), profile->metrics[METRIC_AWAIT].estimated);
        table_text(table, profile->functions[region->function].name);
    }
    return table;
}

text_table *regions_table(const model *profile) {
    g_autoptr(GArray) regions = regions_of(profile);
    return region_table(profile, regions);
}

void regions_print_brief(const report *request) {
    if (!request->profile->duration_count)
        return;
    g_autoptr(GArray) regions = regions_of(request->profile);
    g_array_set_size(regions, MIN(regions->len, BRIEF_ROWS));
    g_autoptr(text_table) table = region_table(request->profile, regions);
    report_side_table(request, table, "Requests and regions (--view regions):", NULL);
}

static char *phrase_slowest(const model *profile, const region_summary *region) {
    GString *phrase = g_string_new(NULL);
    g_string_printf(phrase, "The slowest runs of %s took",
                    profile->functions[region->function].name);
    for (uint32_t rank = 0; rank < region->slowest_count; rank++) {
        g_autofree char *duration =
            text_duration((double)profile->instances[region->slowest[rank]].duration_ns);
        g_string_append_printf(phrase, "%s %s",
                               !rank                              ? ""
                               : rank + 1 < region->slowest_count ? ","
                                                                  : " and",
                               duration);
    }
    return g_string_free(g_string_append(phrase, ". Time for each run, on average:"), FALSE);
}

static void explain_slowest(const report *request, const GArray *regions, guint index,
                            const GArray *costs) {
    const model *profile = request->profile;
    const region_summary *region = &g_array_index(regions, region_summary, index);
    g_autoptr(text_table) table = table_new();
    table_column(table, "slowest", COLUMN_TIME, 0);
    table_column(table, "others", COLUMN_TIME, COLUMN_IF_KNOWN);
    table_column(table, "state", COLUMN_TEXT, COLUMN_IF_KNOWN);
    columns_blame(table);
    for (guint i = 0; i < costs->len && table_rows(table) < EXPLAINING_LINES; i++) {
        const region_cost *cost = &g_array_index(costs, region_cost, i);
        if (cost->region != index || cost->slowest_ns < (double)region->max_ns / 200)
            continue;
        cell_time(table, profile, cost->slowest_ns);
        cell_time(table, profile, cost->others_ns);
        if (model_state_name(cost->state))
            table_text(table, model_state_name(cost->state));
        else
            table_blank(table);
        cells_blame(table, profile, cost->at);
    }
    g_autofree char *caption = phrase_slowest(profile, region);
    report_side_table(request, table, caption, NULL);
}

static int print(const report *request) {
    const model *profile = request->profile;
    g_autoptr(GArray) regions = regions_of(profile);
    if (!regions->len) {
        report_say(request, "This run has no regions. A web framework's requests become regions "
                            "by themselves, and a program makes others with vmscope's module.");
        return EXIT_SUCCESS;
    }
    g_autoptr(text_table) table = region_table(profile, regions);
    int status =
        report_table(request, table, "Each run of a region, from its start to its end.", NULL);
    if (status != EXIT_SUCCESS)
        return status;
    g_autoptr(GArray) costs = regions_costs(profile, regions);
    for (guint i = 0; i < MIN(regions->len, EXPLAINED_REGIONS); i++)
        explain_slowest(request, regions, i, costs);
    if (regions->len > EXPLAINED_REGIONS && profile->instance_count)
        report_hint(request, "--region NAME shows the slowest runs of another.");
    return EXIT_SUCCESS;
}

const view regions_view = {"regions",
                           "Requests and regions: latency, and why the slowest were slow",
                           print,
                           20,
                           .topics = VMS_RECORD_SAMPLES,
                           .shows_times = true};
