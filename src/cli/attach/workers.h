/* Follows the descendants of a process as they come and go. */
#ifndef VMSCOPE_CLI_ATTACH_WORKERS_H
#define VMSCOPE_CLI_ATTACH_WORKERS_H

#include <glib.h>
#include <stdbool.h>

/* Returns false if it wants to be shown the process again at the next search. */
typedef bool worker_visitor(void *context, int pid);

/* `*known` is NULL at first, and is for g_hash_table_unref. The first search visits all. After that
 * a process is visited when a second search finds it running the same program: by then it has
 * finished starting, and the many children that only run a command have gone. */
void workers_search(GHashTable **known, int pid, worker_visitor *visit, void *context);

#endif
