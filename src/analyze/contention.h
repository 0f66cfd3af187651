/* Waits for locks, by process, lock and waiting line. Processes share no lock, whatever its name.
 */
#ifndef VMSCOPE_ANALYZE_CONTENTION_H
#define VMSCOPE_ANALYZE_CONTENTION_H

#include "read/model.h"

enum { CONTENTION_THREADS_NAMED = 2 };

typedef struct contention {
    const char *lock;
    uint32_t process;
    /* The function that waited: the user's own if there is one on the stack, and never a lock's
     * wrapper. */
    uint32_t function;
    uint32_t line;
    uint32_t thread_count;
    uint32_t threads[CONTENTION_THREADS_NAMED]; /* Those that waited longest. */
    uint64_t waits;
    uint64_t wait_ns;
} contention;

/* A new array of contention, with the longest wait first. */
GArray *contention_of(const model *profile);

typedef struct lock_totals {
    uint64_t waits;
    uint64_t wait_ns;
} lock_totals;

/* The sums of the waits for a lock that another thread held. Python builds events, conditions and
 * queues on locks too, and a wait for one of those is left out. */
lock_totals contention_totals(const model *profile);

#endif
