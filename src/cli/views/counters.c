#include <stdlib.h>
#include <string.h>

#include "cli/views/cells.h"

static void print_histogram(const report *request, const model_bucket *first,
                            const model_bucket *end) {
    double sum = 0, highest = 0;
    for (const model_bucket *bucket = first; bucket < end; bucket++) {
        sum += (double)bucket->count;
        highest = MAX(highest, (double)bucket->count);
    }
    g_autoptr(text_table) table = table_new();
    table_column(table, "from", COLUMN_COUNT, 0);
    table_column(table, "to", COLUMN_COUNT, 0);
    table_column(table, "count", COLUMN_COUNT, 0);
    table_column(table, "share", COLUMN_SHARE, 0);
    table_column(table, "", COLUMN_TEXT, COLUMN_OPTIONAL);
    for (const model_bucket *bucket = first; bucket < end; bucket++) {
        table_number(table, (double)bucket->low);
        if (bucket->high == MODEL_UNKNOWN)
            table_text(table, "any");
        else
            table_number(table, (double)bucket->high);
        table_number(table, (double)bucket->count);
        table_number(table, share_of((double)bucket->count, sum));
        cell_bar(table, share_of((double)bucket->count, highest));
    }
    g_autofree char *caption = g_strdup_printf("Histogram %s:", first->histogram);
    report_side_table(request, table, caption, NULL);
}

static int print(const report *request) {
    const model *profile = request->profile;
    g_autoptr(text_table) table = table_new();
    table_column(table, "group", COLUMN_TEXT, 0);
    table_column(table, "name", COLUMN_TEXT, 0);
    table_column(table, "value", COLUMN_COUNT, 0);
    table_column(table, "unit", COLUMN_TEXT, COLUMN_IF_KNOWN);
    table_column(table, "description", COLUMN_TEXT, COLUMN_IF_KNOWN | COLUMN_PROSE);
    for (uint32_t i = 0; i < profile->counter_count; i++) {
        const model_counter *counter = &profile->counters[i];
        table_text(table, counter->group);
        table_text(table, counter->name);
        table_number(table, (double)counter->value);
        table_text(table, strcmp(counter->unit, "count") == 0 ? NULL : counter->unit);
        table_text(table, counter->description);
        table_style(table, STYLE_DIM);
    }
    bool could_have_more = !profile->counter_count && !(profile->features & VMS_RECORD_JIT);
    int status = report_table(
        request, table,
        could_have_more ? "No counters. Most runtimes give theirs with --record jit." : NULL,
        "group");
    const model_bucket *last = profile->buckets + profile->bucket_count;
    for (const model_bucket *first = profile->buckets, *end = first;
         status == EXIT_SUCCESS && first < last; first = end) {
        while (end < last && strcmp(end->histogram, first->histogram) == 0)
            end++;
        print_histogram(request, first, end);
    }
    return status;
}

const view counters_view = {"counters",
                            "The runtime's counters and histograms",
                            print,
                            100,
                            .topics = VMS_RECORD_JIT,
                            .unfiltered = "Counters",
                            .follows = FOLLOWS_STRETCH};
