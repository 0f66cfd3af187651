#include "cli/views/states.h"

#include <stdlib.h>

#include "analyze/overview.h"
#include "analyze/states.h"
#include "analyze/subtotals.h"
#include "analyze/thread_groups.h"
#include "cli/views/cells.h"

enum { MOST_HOLDERS_NAMED = 3 };
enum { WAITED, THREADS, LAST_HOLDER };

static const char *name_of(uint32_t state) {
    return state == MODEL_STATE_UNKNOWN ? "unknown" : model_state_name(state);
}

char *phrase_states(const model *profile) {
    state_totals totals = states_total(profile);
    if (!totals.sum)
        return NULL;
    GString *phrase = g_string_new(NULL);
    for (uint32_t state = 0; state < MODEL_STATES; state++) {
        double percent = 100 * share_of((double)totals.ns[state], (double)totals.sum);
        if (percent >= 0.5)
            g_string_append_printf(phrase, "%s%s %.0f%%", phrase->len ? ", " : "", name_of(state),
                                   percent);
    }
    return g_string_free(phrase, FALSE);
}

char *phrase_idleness(const model *profile) {
    idle_summary idle = overview_idleness(profile);
    if (!idle.idle_ns && !idle.service_threads)
        return NULL;
    g_autofree char *time = text_duration((double)idle.idle_ns);
    g_autofree char *service = phrase_count(idle.service_threads, "service thread");
    g_autofree char *cpu = text_duration((double)idle.service_cpu_ns);
    GString *phrase = g_string_new(NULL);
    if (idle.idle_ns)
        g_string_append_printf(phrase, "%s of waiting for work", time);
    if (idle.service_threads)
        g_string_append_printf(phrase, "%s%s with %s of CPU", phrase->len ? " and " : "", service,
                               cpu);
    g_string_append(phrase, ", left out of shares (--idle counts it).");
    g_autofree char *threads = phrase_count(idle.idle_threads, "thread");
    if (idle.idle_threads)
        g_string_append_printf(phrase, " %s", threads);
    if (idle.idle_processes && profile->process_count > 1)
        g_string_append_printf(phrase, " and %u process%s", idle.idle_processes,
                               idle.idle_processes > 1 ? "es" : "");
    if (idle.idle_threads)
        g_string_append(phrase, " did little else.");
    return g_string_free(phrase, FALSE);
}

static char *phrase_holder(const model *profile, const lock_holder *holder) {
    if (holder->thread != MODEL_NONE)
        return phrase_thread(profile, holder->thread);
    return *holder->name ? g_strconcat("thread ", holder->name, NULL) : g_strdup("another thread");
}

char *phrase_global_lock(const model *profile) {
    double waited = (double)states_total(profile).ns[VMS_STATE_GLOBAL_LOCK];
    if (waited <= 0)
        return NULL;
    g_autofree char *threads = phrase_count(states_lock_waiters(profile), "thread");
    g_autofree char *time = text_duration(waited);
    GString *phrase = g_string_new(NULL);
    g_string_printf(phrase, "%s waited %s", threads, time);
    g_autoptr(GArray) holders = states_lock_holders(profile);
    g_autoptr(GStringChunk) names = g_string_chunk_new(256);
    g_auto(subtotals) groups = subtotals_new();
    for (guint i = 0; i < holders->len; i++) {
        const lock_holder *holder = &g_array_index(holders, lock_holder, i);
        g_autofree char *name = thread_group_name(holder->name);
        subtotal *group =
            subtotals_at(&groups, (subtotal_key){.text = g_string_chunk_insert_const(names, name)});
        group->sums[WAITED] += (double)holder->waited_ns;
        group->sums[THREADS]++;
        group->sums[LAST_HOLDER] = i;
    }
    subtotals_sort(&groups, WAITED);
    guint named = 0;
    for (subtotal *group = subtotals_first(&groups);
         group && named < MOST_HOLDERS_NAMED && group->sums[WAITED] >= waited / 100;
         group = group->next) {
        g_autofree char *name =
            group->sums[THREADS] > 1
                ? g_strdup_printf("%.0f threads%s%s", group->sums[THREADS],
                                  *group->key.text ? " " : "", group->key.text)
                : phrase_holder(profile, &g_array_index(holders, lock_holder,
                                                        (guint)group->sums[LAST_HOLDER]));
        g_string_append_printf(phrase, "%s%s (%.0f%%)", named++ ? ", " : "; held by ", name,
                               100 * group->sums[WAITED] / waited);
    }
    return g_string_free(phrase, FALSE);
}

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
        table_text(table, name_of(row->key.kind));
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
        table_column(table, name_of(state), COLUMN_TIME, state ? COLUMN_IF_KNOWN : 0);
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
