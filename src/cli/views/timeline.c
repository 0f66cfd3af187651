#include "analyze/subtotals.h"
#include "cli/views/cells.h"

/* Neighbouring intervals of one process, joined so that the whole run fits in the limit. */
typedef struct stretch {
    uint32_t first;
    uint32_t end;
} stretch;

static uint64_t higher(uint64_t a, uint64_t b) {
    return a == MODEL_UNKNOWN ? b : b == MODEL_UNKNOWN ? a : MAX(a, b);
}

static const char *busiest_function(const model *profile, stretch span, uint32_t *activity) {
    g_auto(subtotals) functions = subtotals_new();
    for (; *activity < profile->activity_count; ++*activity) {
        const model_activity *each = &profile->activities[*activity];
        if (each->interval >= span.end)
            break;
        /* CPU time decides, or a sleeping thread would tie with a busy one. */
        subtotals_at(&functions, (subtotal_key){.function = each->function})->sums[0] +=
            (double)each->cpu_ns + (double)each->wall_ns / 1000;
    }
    subtotals_sort(&functions, 0);
    const subtotal *top = subtotals_first(&functions);
    return top && top->key.function != MODEL_NONE ? profile->functions[top->key.function].label
                                                  : NULL;
}

static void add_row(text_table *table, const model *profile, stretch span, uint32_t *activity) {
    model_interval sum = profile->intervals[span.first];
    for (uint32_t i = span.first + 1; i < span.end; i++) {
        const model_interval *next = &profile->intervals[i];
        sum.duration_ns += next->duration_ns;
        sum.cpu_ns += next->cpu_ns;
        sum.paused_ns += next->paused_ns;
        sum.peak_rss_bytes = higher(sum.peak_rss_bytes, next->peak_rss_bytes);
        sum.heap_bytes = higher(sum.heap_bytes, next->heap_bytes);
    }
    table_number(table, profile->process_count > 1 ? profile->processes[sum.process].id
                                                   : TABLE_UNAVAILABLE);
    table_number(table, (double)sum.start_ns);
    table_number(table, (double)sum.duration_ns);
    table_number(table, share_of((double)sum.cpu_ns, (double)sum.duration_ns));
    if (sum.paused_ns)
        table_number(table, share_of((double)sum.paused_ns, (double)sum.duration_ns));
    else
        table_blank(table);
    table_number(table, figure_of(sum.peak_rss_bytes));
    table_number(table, figure_of(sum.heap_bytes));
    const char *busiest = busiest_function(profile, span, activity);
    table_text(table, profile->processes[sum.process].distorted ? NULL : busiest);
}

static int print(const report *request) {
    const model *profile = request->profile;
    g_autoptr(text_table) table = table_new();
    table_column(table, "process", COLUMN_ID, COLUMN_IF_KNOWN);
    table_column(table, "start", COLUMN_TIME, 0);
    table_column(table, "length", COLUMN_TIME, COLUMN_OPTIONAL);
    table_column(table, "cpu", COLUMN_SHARE, 0);
    table_column(table, "paused", COLUMN_SHARE, COLUMN_IF_KNOWN);
    table_column(table, "rss", COLUMN_BYTES, 0);
    table_column(table, "heap", COLUMN_BYTES, 0);
    table_column(table, "busiest", COLUMN_TEXT, 0);

    size_t room = request->limit && !request->sort ? request->limit : G_MAXUINT32;
    /* Each process may end on a short row of its own. */
    room = room > profile->process_count ? room - profile->process_count + 1 : 1;
    size_t joined = (profile->interval_count + room - 1) / room;
    uint32_t activity = 0;
    for (stretch span = {0}; span.first < profile->interval_count; span.first = span.end) {
        uint32_t process = profile->intervals[span.first].process;
        do
            span.end++;
        while (span.end < profile->interval_count && span.end - span.first < joined &&
               profile->intervals[span.end].process == process);
        add_row(table, profile, span, &activity);
    }
    g_autofree char *caption = g_strdup_printf(
        "Each row joins up to %zu updates, with their highest memory; --limit 0 shows each.",
        joined);
    return report_table(request, table, joined > 1 ? caption : NULL, NULL);
}

const view timeline_view = {"timeline",
                            "CPU use and memory over time",
                            print,
                            30,
                            .unfiltered = "A process's CPU and memory",
                            .follows = FOLLOWS_STRETCH};
