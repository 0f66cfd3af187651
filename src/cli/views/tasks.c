#include "cli/views/tasks.h"

#include <stdlib.h>

#include "analyze/tasks.h"
#include "cli/views/cells.h"

enum { BRIEF_ROWS = 3 };

static text_table *await_table(const model *profile, const GArray *sites) {
    text_table *table = table_new();
    table_column(table, "await", COLUMN_TIME, 0);
    table_column(table, "in-regions", COLUMN_TIME, COLUMN_OPTIONAL | COLUMN_IF_KNOWN);
    table_column(table, "waits", COLUMN_COUNT, 0);
    table_column(table, "mean", COLUMN_TIME, 0);
    columns_blame(table);
    bool estimated = profile->metrics[METRIC_AWAIT].estimated, some_outside = false;
    for (guint i = 0; i < sites->len; i++)
        some_outside |= g_array_index(sites, await_site, i).in_regions_ns <
                        g_array_index(sites, await_site, i).time_ns;
    for (guint i = 0; i < sites->len; i++) {
        const await_site *site = &g_array_index(sites, await_site, i);
        cell_estimate(table, (double)site->time_ns, estimated);
        if (site->in_regions_ns && some_outside)
            cell_estimate(table, (double)site->in_regions_ns, estimated);
        else
            table_blank(table);
        cell_estimate(table, (double)site->waits, estimated);
        cell_estimate(table,
                      site->waits ? (double)site->time_ns / (double)site->waits : TABLE_UNAVAILABLE,
                      estimated);
        cells_blame(table, profile, site->at);
    }
    return table;
}

static text_table *stall_table(const model *profile) {
    text_table *table = table_new();
    table_column(table, "blocked", COLUMN_TIME, 0);
    table_column(table, "stalls", COLUMN_COUNT, 0);
    table_column(table, "longest", COLUMN_TIME, 0);
    table_column(table, "ready", COLUMN_COUNT, 0);
    columns_blame(table);
    g_autoptr(GArray) sites = tasks_stall_sites(profile);
    for (guint i = 0; i < sites->len; i++) {
        const stall_site *site = &g_array_index(sites, stall_site, i);
        table_number(table, (double)site->time_ns);
        table_number(table, (double)site->count);
        table_number(table, (double)site->longest_ns);
        cell_estimate(table, (double)site->most_ready, true);
        cells_blame(table, profile, site->at);
    }
    return table;
}

static text_table *spawn_table(const model *profile) {
    g_auto(subtotals) makers = subtotals_new();
    for (uint32_t i = 0; i < profile->spawn_count; i++) {
        const model_spawn *spawn = &profile->spawns[i];
        blame at = blame_of_frame(profile, spawn->frame);
        subtotal_key key = {.function = at.function, .line = at.line, .kind = spawn->entry};
        subtotals_at(&makers, key)->sums[0] += (double)spawn->count;
    }
    text_table *table = table_new();
    table_column(table, "tasks", COLUMN_COUNT, 0);
    table_column(table, "entry", COLUMN_TEXT, 0);
    columns_function(table);
    EACH_SUBTOTAL(row, &makers) {
        table_number(table, row->sums[0]);
        table_text(table,
                   row->key.kind == MODEL_NONE ? "" : profile->functions[row->key.kind].name);
        cells_function(table, profile, row->key.function, row->key.line);
    }
    return table;
}

void tasks_print_brief(const report *request) {
    g_autoptr(GArray) sites = tasks_await_sites(request->profile);
    const await_site *all = (const await_site *)(void *)sites->data;
    guint shown = 0;
    while (shown < MIN(sites->len, BRIEF_ROWS) && all[shown].at.is_own &&
           (all[shown].in_regions_ns || !all[0].in_regions_ns) &&
           all[shown].time_ns >= all[0].time_ns / 100)
        shown++;
    if (!shown)
        return;
    g_autoptr(text_table) table = await_table(request->profile, g_array_set_size(sites, shown));
    report_side_table(request, table, "Where your tasks await (--view tasks):", NULL);
}

static int print(const report *request) {
    const model *profile = request->profile;
    if (!profile->metrics[METRIC_AWAIT].available) {
        report_say(request, profile->filter.states
                                ? "Unavailable: --state leaves no await time."
                                : "Unavailable: no task of this run awaited in an event loop.");
        return EXIT_SUCCESS;
    }
    g_autoptr(GArray) sites = tasks_await_sites(profile);
    g_autoptr(text_table) awaits = await_table(profile, sites);
    int status = report_table(request, awaits,
                              "Where tasks await, your own lines first. Tasks await side by side, "
                              "so these times can exceed the run's.",
                              NULL);
    if (status != EXIT_SUCCESS)
        return status;
    g_autoptr(text_table) stalls = stall_table(profile);
    report_side_table(request, stalls,
                      "Turns of 10 ms or more, and the most tasks that one held up:", NULL);
    if (profile->stall_count)
        report_say_unfiltered(request, "Stalls", FOLLOWS_THREAD | FOLLOWS_STRETCH);
    g_autoptr(text_table) spawns = spawn_table(profile);
    report_side_table(request, spawns, "Where tasks were made:", "tasks");
    return EXIT_SUCCESS;
}

const view tasks_view = {"tasks", "Where tasks await, and what blocks the event loop", print, 15,
                         .topics = VMS_RECORD_SAMPLES};
