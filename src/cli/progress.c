#include "cli/progress.h"

#include <stdatomic.h>

#include "cli/terminal_kind.h"

enum { FIRST_DRAW_US = 1000000, REDRAW_US = 100000 };

static GThread *painter;
static GAsyncQueue *stop_requests;
static _Atomic(const char *) step;
static atomic_int percent; /* Negative when unknown. */

static void *paint(void *unused) {
    gint64 start = g_get_monotonic_time();
    bool drawn = false;
    while (!g_async_queue_timeout_pop(stop_requests, drawn ? REDRAW_US : FIRST_DRAW_US)) {
        char share[16] = "";
        if (percent >= 0)
            g_snprintf(share, sizeof share, " %d%%", percent);
        fprintf(stderr, "\rvmscope: %s%s (%.0f s)\033[K", step, share,
                (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC);
        drawn = true;
    }
    if (drawn)
        fputs("\r\033[K", stderr);
    return unused;
}

void progress_begin(const char *label) {
    step = label;
    percent = -1;
    if (painter || !terminal_is_interactive(stderr))
        return;
    stop_requests = g_async_queue_new();
    painter = g_thread_new("progress", paint, NULL);
}

void progress_set(double fraction) {
    atomic_store_explicit(&percent, (int)(fraction * 100), memory_order_relaxed);
}

void progress_end(void) {
    if (!painter)
        return;
    g_async_queue_push(stop_requests, painter);
    g_thread_join(g_steal_pointer(&painter));
    g_async_queue_unref(stop_requests);
}
