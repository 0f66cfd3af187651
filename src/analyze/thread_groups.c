#include "analyze/thread_groups.h"

char *thread_group_name(const char *thread_name) {
    GString *name = g_string_new(NULL);
    for (const char *at = thread_name; *at; at++)
        if (!g_ascii_isdigit(*at))
            g_string_append_c(name, *at);
        else if (!g_ascii_isdigit(at[1]))
            g_string_append_c(name, '*');
    return g_string_free(name, FALSE);
}

uint32_t *thread_groups_of(const model *profile) {
    uint32_t *groups = g_new(uint32_t, profile->thread_count + 1);
    g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint32_t i = 0; i < profile->thread_count; i++) {
        const model_thread *thread = &profile->threads[i];
        g_autofree char *name = thread_group_name(thread->name);
        g_autofree char *key = g_strdup_printf("%d%s\n%s", thread->is_service,
                                               profile->processes[thread->process].runtime, name);
        const uint32_t *first = g_hash_table_lookup(firsts, key);
        groups[i] = first ? *first : i;
        if (!first)
            g_hash_table_insert(firsts, g_steal_pointer(&key), &groups[i]);
    }
    return groups;
}
