#include "analyze/contention.h"

#include <string.h>

#include "read/rows.h"

typedef struct thread_wait {
    uint32_t row;
    uint32_t thread;
    uint64_t wait_ns;
} thread_wait;

static int longer_thread_first(const void *a, const void *b, G_GNUC_UNUSED void *context) {
    return order_of(((const thread_wait *)b)->wait_ns, ((const thread_wait *)a)->wait_ns);
}

static int longer_row_first(const void *a, const void *b) {
    return order_of(((const contention *)b)->wait_ns, ((const contention *)a)->wait_ns);
}

GArray *contention_of(const model *profile) {
    g_auto(row_set) rows = KEYED_ROWS(contention, line, NULL);
    g_auto(row_set) threads = KEYED_ROWS(thread_wait, thread, NULL);
    for (const model_lock *lock = profile->locks; lock < profile->locks + profile->lock_count;
         lock++) {
        uint32_t thread = profile->nodes[lock->node].thread;
        bool is_own = lock->own_function != MODEL_NONE;
        contention *row =
            rows_add(&rows, &(contention){.lock = lock->lock,
                                          .process = profile->threads[thread].process,
                                          .function = is_own ? lock->own_function : lock->function,
                                          .line = is_own ? lock->own_line : lock->line});
        row->waits += lock->waits;
        row->wait_ns += lock->wait_ns;
        thread_wait *own = rows_add(&threads, &(thread_wait){rows_index(&rows, row), thread, 0});
        own->wait_ns += lock->wait_ns;
    }
    rows_sort(&threads, longer_thread_first);
    ROWS_EACH(const thread_wait, each, &threads) {
        contention *row = rows_at(&rows, each->row);
        if (row->thread_count < CONTENTION_THREADS_NAMED)
            row->threads[row->thread_count] = each->thread;
        row->thread_count++;
    }
    GArray *ranked = g_array_new(FALSE, FALSE, sizeof(contention));
    g_array_append_vals(ranked, rows.data, rows.count);
    g_array_sort(ranked, longer_row_first);
    return ranked;
}

/* Whether a wait is for an event or a condition. Each such wait has a lock of its own, which is
 * named after the method that made it. */
static bool is_for_a_signal(const char *lock) {
    static const char *const makers[] = {"*.wait", "*.wait_for", "*Queue.get", "*Queue.put",
                                         "*.join", "Thread",     "Thread.*",   "Timer.run"};
    const char *place = strstr(lock, " at ");
    g_autofree char *maker = g_strndup(lock, place ? (size_t)(place - lock) : strlen(lock));
    for (size_t i = 0; i < G_N_ELEMENTS(makers); i++)
        if (vms__text_matches(makers[i], maker))
            return true;
    return false;
}

lock_totals contention_totals(const model *profile) {
    lock_totals totals = {0};
    for (const model_lock *lock = profile->locks; lock < profile->locks + profile->lock_count;
         lock++) {
        if (lock->idle || is_for_a_signal(lock->lock))
            continue;
        totals.waits += lock->waits;
        totals.wait_ns += lock->wait_ns;
    }
    return totals;
}
