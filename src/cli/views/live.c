#include <stdlib.h>

#include "cli/views/origins.h"

static text_table *census_table(const model *profile) {
    text_table *table = table_new();
    table_column(table, "census", COLUMN_ID, 0);
    table_column(table, "process", COLUMN_ID, COLUMN_IF_KNOWN);
    table_column(table, "at", COLUMN_TIME, 0);
    table_column(table, "bytes", COLUMN_BYTES, 0);
    table_column(table, "count", COLUMN_COUNT, 0);
    table_column(table, "reason", COLUMN_TEXT, 0);
    for (uint32_t id = 0; id < profile->census_count; id++) {
        const model_census *census = &profile->censuses[id];
        table_number(table, id);
        table_number(table, profile->process_count > 1 ? profile->processes[census->process].id
                                                       : TABLE_UNAVAILABLE);
        table_number(table, (double)census->time_ns);
        cell_estimate(table, (double)census->bytes, census->estimated);
        cell_estimate(table, (double)census->count, census->estimated);
        table_text(table, model_census_reason_name(census->reason));
    }
    return table;
}

static char *phrase_chosen_censuses(const model *profile) {
    uint32_t chosen = 0, count = 0;
    for (uint32_t id = 0; id < profile->census_count; id++) {
        if (profile->censuses[id].in_metrics) {
            chosen = id;
            count++;
        }
    }
    return count == 1 ? phrase_census(profile, chosen)
                      : g_strdup_printf("one census of each of %u processes", count);
}

static int print(const report *request) {
    const model *profile = request->profile;
    if (origins_lack_mutability(request))
        return EXIT_SUCCESS;
    if (!profile->census_count) {
        report_say(request, "The program took no census before the profile ends. "
                            "'vmscope run --census SECONDS' takes them on a timer.");
        return EXIT_SUCCESS;
    }
    g_auto(subtotals) origins = subtotals_new();
    for (const model_live *entry = profile->live; entry < profile->live + profile->live_count;
         entry++) {
        subtotal *row = profile->censuses[entry->census].in_metrics
                            ? origin_row_of_live(&origins, request, entry)
                            : NULL;
        if (row) {
            row->sums[ORIGIN_COUNT] += (double)entry->count;
            row->sums[ORIGIN_BYTES] += (double)entry->bytes;
        }
    }
    subtotal total = origins_total(&origins);

    g_autoptr(text_table) table = table_new();
    table_column(table, "share", COLUMN_SHARE, 0);
    table_column(table, "bytes", COLUMN_BYTES, 0);
    table_column(table, "count", COLUMN_COUNT, 0);
    columns_origin(table, request);
    origins_fill(table, request, &origins, false, cells_objects);
    g_autofree char *objects =
        phrase_objects(total.sums[ORIGIN_COUNT], total.sums[ORIGIN_BYTES], total.estimated);
    g_autofree char *censuses = phrase_chosen_censuses(profile);
    g_autofree char *caption = g_strdup_printf("Live at %s: %s.", censuses, objects);
    int status = report_table(request, table, caption, "bytes");
    g_autoptr(text_table) others = census_table(profile);
    if (status == EXIT_SUCCESS)
        report_side_table(request, others, "Choose a census with --census ID or REASON.", NULL);
    return status;
}

const view live_view = {"live",
                        "What is alive, by where it was made",
                        print,
                        20,
                        .needs = VMS_RECORD_LIVE,
                        .topics = VMS_RECORD_ALLOC,
                        .takes = TAKES_BY | TAKES_MUTABLE};
