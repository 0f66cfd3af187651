#include <stdlib.h>

#include "analyze/states.h"
#include "analyze/subtotals.h"
#include "cli/views/cells.h"
#include "cli/views/state_phrases.h"

static text_table *line_table(const model *profile) {
    g_auto(subtotals) lines = subtotals_new();
    for (uint32_t i = 0; i < profile->state_count; i++) {
        const model_state *each = &profile->states[i];
        subtotal_key key = {.function = each->function, .line = each->line, .kind = each->state};
        if (each->wall_ns)
            subtotals_at(&lines, key)->sums[0] += (double)each->wall_ns;
    }
    text_table *table = table_new();
    table_column(table, "time%", COLUMN_SHARE, 0);
    table_column(table, "time", COLUMN_TIME, 0);
    table_column(table, "state", COLUMN_TEXT, 0);
    columns_function(table);
    double sum = (double)states_total(profile).sum;
    EACH_SUBTOTAL(row, &lines) {
        table_number(table, share_of(row->sums[0], sum));
        cell_time(table, profile, row->sums[0]);
        table_text(table, state_title(row->key.kind));
        cells_function(table, profile, row->key.function, row->key.line);
    }
    return table;
}

static text_table *thread_table(const model *profile) {
    g_auto(subtotals) threads = subtotals_new();
    for (uint32_t i = 0; i < profile->state_count; i++) {
        const model_state *each = &profile->states[i];
        subtotal_key key = {.kind = profile->nodes[each->node].thread};
        if (each->wall_ns)
            subtotals_at(&threads, key)->sums[each->state] += (double)each->wall_ns;
    }
    for (uint32_t i = 0; i < profile->thread_count; i++)
        if (profile->threads[i].left_out_ns && !profile->threads[i].is_service)
            subtotals_at(&threads, (subtotal_key){.kind = i})->sums[VMS_STATE_IDLE] +=
                (double)profile->threads[i].left_out_ns;
    text_table *table = table_new();
    for (uint32_t state = 0; state < MODEL_STATES; state++)
        table_column(table, state_title(state), COLUMN_TIME, state ? COLUMN_IF_KNOWN : 0);
    table_column(table, "thread", COLUMN_TEXT, 0);
    EACH_SUBTOTAL(row, &threads) {
        for (uint32_t state = 0; state < MODEL_STATES; state++)
            if (row->sums[state] > 0)
                cell_time(table, profile, row->sums[state]);
            else
                table_blank(table);
        g_autofree char *name = phrase_thread(profile, row->key.kind);
        table_text(table, name);
    }
    return table;
}

static text_table *holder_table(const model *profile) {
    text_table *table = table_new();
    table_column(table, "waited", COLUMN_TIME, 0);
    table_column(table, "holder", COLUMN_TEXT, 0);
    g_autoptr(GArray) holders = states_lock_holders(profile);
    for (guint i = 0; i < holders->len; i++) {
        const lock_holder *holder = &g_array_index(holders, lock_holder, i);
        g_autofree char *name = phrase_holder(profile, holder);
        cell_time(table, profile, (double)holder->waited_ns);
        table_text(table, name);
    }
    return table;
}

static int print(const report *request) {
    const model *profile = request->profile;
    if (!profile->has_states) {
        report_say(request, "Unavailable: this recording does not say what threads waited for.");
        return EXIT_SUCCESS;
    }
    g_autofree char *split = phrase_states(profile);
    g_autofree char *caption = split ? g_strdup_printf("Wall time by state: %s.", split) : NULL;
    g_autoptr(text_table) lines = line_table(profile);
    int status = report_table(request, lines, caption, "time");
    if (status != EXIT_SUCCESS)
        return status;
    g_autoptr(text_table) threads = thread_table(profile);
    report_side_table(request, threads, "By thread:", "running");
    g_autoptr(text_table) holders = holder_table(profile);
    g_autofree char *heading = g_strdup_printf("Who held %s:", states_lock_name(profile));
    report_side_table(request, holders, heading, NULL);
    return EXIT_SUCCESS;
}

const view states_view = {"states",
                          "Where threads ran, and what they waited for",
                          print,
                          20,
                          .topics = VMS_RECORD_SAMPLES,
                          .shows_times = true};
