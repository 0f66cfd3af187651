#include "analyze/subtotals.h"
#include "cli/views/cells.h"

enum { WAITS, WAITED };

static int print(const report *request) {
    const model *profile = request->profile;
    g_auto(subtotals) places = subtotals_new();
    for (uint32_t i = 0; i < profile->lock_count; i++) {
        const model_lock *lock = &profile->locks[i];
        subtotal *row = subtotals_at(
            &places,
            (subtotal_key){.function = lock->function, .line = lock->line, .text = lock->lock});
        row->sums[WAITS] += (double)lock->waits;
        row->sums[WAITED] += (double)lock->wait_ns;
    }

    g_autoptr(text_table) table = table_new();
    table_column(table, "waited", COLUMN_TIME, 0);
    table_column(table, "waits", COLUMN_COUNT, 0);
    table_column(table, "mean", COLUMN_TIME, COLUMN_OPTIONAL);
    table_column(table, "lock", COLUMN_TEXT, 0);
    columns_function(table);
    EACH_SUBTOTAL(row, &places) {
        bool estimated = profile->metrics[METRIC_LOCK_TIME].estimated;
        cell_estimate(table, row->sums[WAITED], estimated);
        cell_estimate(table, row->sums[WAITS], estimated);
        table_number(table, share_of(row->sums[WAITED], row->sums[WAITS]));
        table_text(table, row->key.text);
        cells_function(table, profile, row->key.function, row->key.line);
    }
    return report_table(request, table, NULL, "waited");
}

const view locks_view = {"locks", "Who waits for which lock", print, 30, .needs = VMS_RECORD_LOCKS};
