#include "analyze/subtotals.h"
#include "cli/views/cells.h"

/* The first sums are indexed by age. */
enum { COUNT = VMS__AGE_OLD + 1, BYTES, OUTSIDE_COLLECTIONS };

static int print(const report *request) {
    const model *profile = request->profile;
    g_auto(subtotals) types = subtotals_new();
    for (uint32_t i = 0; i < profile->free_count; i++) {
        const model_free *each = &profile->frees[i];
        subtotal *row = subtotals_at(&types, (subtotal_key){.text = each->type});
        row->sums[each->age] += (double)each->count;
        row->sums[COUNT] += (double)each->count;
        row->sums[BYTES] += (double)each->bytes;
        row->sums[OUTSIDE_COLLECTIONS] += each->gc ? 0 : (double)each->count;
        row->estimated |= profile->processes[each->process].alloc_rate > 0;
    }

    g_autoptr(text_table) table = table_new();
    table_column(table, "bytes", COLUMN_BYTES, 0);
    table_column(table, "count", COLUMN_COUNT, 0);
    for (vms__age age = VMS__AGE_YOUNG; age <= VMS__AGE_OLD; age++)
        table_column(table, model_age_name(age), COLUMN_SHARE, 0);
    table_column(table, "direct", COLUMN_SHARE, COLUMN_OPTIONAL);
    table_column(table, "type", COLUMN_TEXT, 0);
    EACH_SUBTOTAL(row, &types) {
        cell_estimate(table, row->sums[BYTES], row->estimated);
        cell_estimate(table, row->sums[COUNT], row->estimated);
        bool has_ages = row->sums[VMS__AGE_UNKNOWN] < row->sums[COUNT];
        for (vms__age age = VMS__AGE_YOUNG; age <= VMS__AGE_OLD; age++)
            table_number(table, has_ages ? row->sums[age] / row->sums[COUNT] : TABLE_UNAVAILABLE);
        table_number(table, share_of(row->sums[OUTSIDE_COLLECTIONS], row->sums[COUNT]));
        table_text(table, row->key.text);
    }
    return report_table(request, table,
                        "Freed objects by age. Young ones never survived a collection, and direct "
                        "ones were freed outside any.",
                        "bytes");
}

const view frees_view = {"frees",
                         "What is freed, and at which age",
                         print,
                         30,
                         .needs = VMS_RECORD_LIVE,
                         .unfiltered = "Freed objects",
                         .follows = FOLLOWS_STRETCH};
