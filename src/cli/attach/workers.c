#include "cli/attach/workers.h"

#include "inspect/target.h"

/* A shell may yet become a runtime, so the program is part of a process's key. */
static char *key_of(int pid) {
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
    g_autofree char *program = g_file_read_link(link, NULL);
    return g_strdup_printf("%d %s", pid, program ? program : "");
}

void workers_search(GHashTable **known, int pid, worker_visitor *visit, void *context) {
    g_autoptr(GArray) descendants = target_workers(pid);
    g_autoptr(GHashTable) earlier = *known;
    *known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < descendants->len; i++) {
        int each = g_array_index(descendants, int, i);
        char *key = key_of(each);
        gpointer is_done = NULL;
        if ((!earlier || g_hash_table_lookup_extended(earlier, key, NULL, &is_done)) && !is_done)
            is_done = GINT_TO_POINTER(visit(context, each));
        g_hash_table_insert(*known, key, is_done);
    }
}
