#include <stdlib.h>

#include "cli/views/jit_events.h"

enum { SHOWN_KINDS = VMS_JIT_BIT(VMS_JIT_TRAP + 1) - 1 };

static int print(const report *request) {
    const model *profile = request->profile;
    if (!(SHOWN_KINDS & ~profile->unseen_jit)) {
        report_unseen_jit_events(request, SHOWN_KINDS);
        return EXIT_SUCCESS;
    }
    g_autoptr(text_table) table = table_new();
    table_column(table, "count", COLUMN_COUNT, 0);
    table_column(table, "time", COLUMN_TIME, COLUMN_IF_KNOWN | COLUMN_OPTIONAL);
    table_column(table, "kind", COLUMN_TEXT, 0);
    columns_function(table);
    table_column(table, "reason", COLUMN_TEXT, COLUMN_IF_KNOWN | COLUMN_PROSE);
    g_auto(subtotals) places = jit_events_by_place(profile);
    EACH_SUBTOTAL(row, &places) {
        if (row->key.kind > VMS_JIT_TRAP)
            continue;
        table_number(table, row->sums[EVENT_COUNT]);
        table_number(table, row->sums[EVENT_TIME] > 0 ? row->sums[EVENT_TIME] : TABLE_UNAVAILABLE);
        table_text(table, model_jit_kind_name(row->key.kind));
        cells_function(table, profile, row->key.function, row->key.line);
        table_text(table, row->key.text);
        g_autofree char *cause = phrase_cause(profile, row);
        if (cause)
            table_remark(table, "in %s", cause);
    }
    int status =
        report_table(request, table,
                     "Kinds: one frame or all left compiled code, osr entered it, the compiler "
                     "had to abort, or a trap took a slow path.",
                     NULL);
    if (status == EXIT_SUCCESS)
        report_unseen_jit_events(request, SHOWN_KINDS);
    return status;
}

const view deopts_view = {"deopts", "Exits from compiled code, aborts and traps", print, 30,
                          .needs = VMS_RECORD_JIT};
