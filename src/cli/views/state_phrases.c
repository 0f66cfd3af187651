#include "cli/views/state_phrases.h"

#include "analyze/overview.h"
#include "analyze/subtotals.h"
#include "analyze/thread_groups.h"
#include "cli/views/cells.h"

enum { MOST_HOLDERS_NAMED = 3 };
enum { WAITED, THREADS, LAST_HOLDER };

const char *state_title(uint32_t state) {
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
            g_string_append_printf(phrase, "%s%s %.0f%%", phrase->len ? ", " : "",
                                   state_title(state), percent);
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

char *phrase_holder(const model *profile, const lock_holder *holder) {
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
