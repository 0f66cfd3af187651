#include <stdlib.h>

#include "analyze/libraries.h"
#include "cli/views/cells.h"

static void add_costs(text_table *table, const model *profile, double cpu_ns) {
    table_number(table, MIN(1, share_of(cpu_ns, (double)profile->metrics[METRIC_CPU].sum)));
    cell_time(table, profile, cpu_ns);
}

static text_table *library_table(void) {
    text_table *table = table_new();
    table_column(table, "cpu%", COLUMN_SHARE, 0);
    table_column(table, "cpu", COLUMN_TIME, 0);
    table_column(table, "library", COLUMN_TEXT, 0);
    return table;
}

static int print(const report *request) {
    const model *profile = request->profile;
    if (!profile->has_lines) {
        report_say(request, "Unavailable: this recording does not say which library was running.");
        return EXIT_SUCCESS;
    }
    g_auto(subtotals) lines = libraries_by_line(profile, MODEL_NONE);
    g_auto(subtotals) libraries = subtotals_new();
    g_autoptr(text_table) by_line = library_table(), by_library = library_table();
    columns_function(by_line);
    EACH_SUBTOTAL(row, &lines) {
        add_costs(by_line, profile, row->sums[0]);
        table_text(by_line, row->key.text);
        cells_function(by_line, profile, row->key.function, row->key.line);
        subtotals_at(&libraries, (subtotal_key){.text = row->key.text})->sums[0] += row->sums[0];
    }
    EACH_SUBTOTAL(row, &libraries) {
        add_costs(by_library, profile, row->sums[0]);
        table_text(by_library, row->key.text);
    }
    int status =
        report_table(request, by_line, "CPU time outside the VM's own code, by line.", NULL);
    if (status != EXIT_SUCCESS)
        return status;
    report_side_table(request, by_library, "By library:", "cpu");
    if (lines.rows->len && !(profile->features & VMS_RECORD_NATIVE))
        report_hint(request, "For the functions in them, add --record native.");
    return EXIT_SUCCESS;
}

const view native_view = {"native",
                          "CPU time in native libraries, by the line that called them",
                          print,
                          15,
                          .topics = VMS_RECORD_SAMPLES,
                          .shows_times = true};
