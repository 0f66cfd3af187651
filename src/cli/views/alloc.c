#include "cli/views/origins.h"

enum { REPLACED = ORIGIN_FIRST_FREE_SUM };

static void add_figures(text_table *table, const subtotal *row, const subtotal *total) {
    cells_objects(table, row, total);
    cell_estimate(table, row->sums[REPLACED], row->estimated);
}

static int print(const report *request) {
    const model *profile = request->profile;
    g_auto(subtotals) origins = subtotals_new();
    for (uint32_t i = 0; i < profile->allocation_count; i++) {
        const model_allocation *each = &profile->allocations[i];
        subtotal *row = origin_row(&origins, request, each->function, each->line, each->type);
        row->sums[ORIGIN_COUNT] += (double)each->count;
        row->sums[ORIGIN_BYTES] += (double)each->bytes;
        row->sums[REPLACED] += figure_of(each->replaced);
        row->estimated |= each->estimated;
    }
    subtotal total = origins_total(&origins);

    g_autoptr(text_table) table = table_new();
    table_column(table, "share", COLUMN_SHARE, 0);
    table_column(table, "bytes", COLUMN_BYTES, 0);
    table_column(table, "count", COLUMN_COUNT, 0);
    table_column(table, "replaced", COLUMN_COUNT, COLUMN_IF_KNOWN);
    columns_origin(table, request);
    origins_fill(table, request, &origins, false, add_figures);
    g_autofree char *objects =
        phrase_objects(total.sums[ORIGIN_COUNT], total.sums[ORIGIN_BYTES], total.estimated);
    g_autofree char *caption = g_strdup_printf("Allocated %s%s.", objects,
                                               total.estimated ? ", estimated from samples" : "");
    return report_table(request, table, caption, "bytes");
}

const view alloc_view = {"alloc", "What allocates",          print,
                         30,      .needs = VMS_RECORD_ALLOC, .takes = TAKES_BY};
