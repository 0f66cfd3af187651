/* Threads that are alike: those of a pool, and the same thread in each worker process. */
#ifndef VMSCOPE_ANALYZE_THREAD_GROUPS_H
#define VMSCOPE_ANALYZE_THREAD_GROUPS_H

#include "read/model.h"

/* For each thread, the first one that has its runtime and, but for numbers, its name. For g_free.
 */
uint32_t *thread_groups_of(const model *profile);

/* The name with * for each number: "puma srv tp *". For g_free. */
char *thread_group_name(const char *thread_name);

#endif
