#include <stdlib.h>

#include "cli/views/origins.h"

static int print(const report *request) {
    const model *profile = request->profile;
    if (!profile->holder_count) {
        report_say(request, "No holders were found. 'vmscope run --holders' searches for them when "
                            "the program takes a census, and at its end.");
        return EXIT_SUCCESS;
    }
    g_autoptr(text_table) table = table_new();
    table_column(table, "bytes", COLUMN_BYTES, 0);
    table_column(table, "count", COLUMN_COUNT, 0);
    table_column(table, "process", COLUMN_ID, COLUMN_IF_KNOWN);
    table_column(table, "type", COLUMN_TEXT, 0);
    columns_function(table);
    for (uint32_t i = 0; i < profile->holder_count; i++) {
        const model_holder *holder = &profile->holders[i];
        cell_estimate(table, (double)holder->bytes, true);
        cell_estimate(table, (double)holder->count, true);
        table_number(table, profile->process_count > 1 ? profile->processes[holder->process].id
                                                       : TABLE_UNAVAILABLE);
        table_text(table, holder->type);
        cells_function(table, profile, holder->function, holder->line);
        table_remark(table, "held by %s", holder->chain);
    }
    return report_table(request, table,
                        "Live objects by where they were made, with the shortest chain of "
                        "references from a root.",
                        "bytes");
}

const view holders_view = {"holders", "What holds the live objects", print, 15,
                           .needs = VMS_RECORD_LIVE};
