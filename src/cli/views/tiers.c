#include <stdlib.h>

#include "analyze/subtotals.h"
#include "cli/views/cells.h"

enum { TIME, ENTRIES };

static int print(const report *request) {
    const model *profile = request->profile;
    if (!(profile->host_flags & VMS_HOST_TIERS)) {
        report_say(request, "Unavailable: this recording does not say which tier code ran in.");
        return EXIT_SUCCESS;
    }
    const model_metric *wall = &profile->metrics[METRIC_WALL];
    g_autoptr(text_table) table = table_new();
    g_autoptr(text_table) totals = table_new();
    text_table *const both[] = {table, totals};
    for (size_t i = 0; i < G_N_ELEMENTS(both); i++) {
        table_column(both[i], "self%", COLUMN_SHARE, 0);
        table_column(both[i], "self", COLUMN_TIME, 0);
        table_column(both[i], "entries", COLUMN_COUNT, COLUMN_IF_KNOWN);
        table_column(both[i], "tier", COLUMN_TEXT, 0);
    }
    columns_function(table);

    g_auto(subtotals) by_tier = subtotals_new();
    for (uint32_t i = 0; i < profile->tier_count; i++) {
        const model_tier *each = &profile->tiers[i];
        table_number(table, model_share(wall, each->self_ns));
        cell_time(table, profile, (double)each->self_ns);
        table_number(table, figure_of(each->entries));
        table_text(table, each->tier);
        cells_function(table, profile, each->function, 0);
        subtotal *row = subtotals_at(&by_tier, (subtotal_key){.text = each->tier});
        row->sums[TIME] += (double)each->self_ns;
        row->sums[ENTRIES] += figure_of(each->entries);
    }
    EACH_SUBTOTAL(row, &by_tier) {
        table_number(totals, share_of(row->sums[TIME], (double)wall->sum));
        cell_time(totals, profile, row->sums[TIME]);
        table_number(totals, row->sums[ENTRIES]);
        table_text(totals, row->key.text);
    }
    table_sort(table, "entries");
    const char *ranking = wall->distorted ? "entries" : "self";
    int status = report_table(request, table, NULL, ranking);
    if (status == EXIT_SUCCESS)
        report_side_table(request, totals, "Over all functions:", ranking);
    return status;
}

const view tiers_view = {"tiers",
                         "Each function's time and entries by execution tier",
                         print,
                         30,
                         .shows_times = true,
                         .topics = VMS_RECORD_JIT};
