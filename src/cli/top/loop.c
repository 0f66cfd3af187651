#include "cli/top/loop.h"

#include <errno.h>
#include <glib-unix.h>
#include <unistd.h>

#include "cli/input.h"
#include "cli/top/frame.h"
#include "cli/top/panes.h"
#include "cli/top/screen.h"
#include "read/recent.h"

enum { POLL_MS = 250, REFRESH_US = 900000, CONTROL_C = 3 };
/* However large the model is, we load it for at most one part in so many of a core's time. */
enum { LOADING_PART = 10 };

typedef struct top_state {
    top_display display;
    top_recorder *recorder;
    recent_profile *recent;
    model *profile;
    GError *error;
    bool is_stale;
    int64_t next_load_us;
    bool has_ended;
    int wait_status;
} top_state;

static void load(top_state *top) {
    int64_t start_us = g_get_monotonic_time();
    model_options options = input_options();
    options.progress = NULL;
    options.filter.hide_library = top->display.hides_libraries;
    g_clear_error(&top->error);
    model_destroy(top->profile);
    top->display.profile = top->profile = recent_load(top->recent, &options, &top->error);
    top->display.trouble = top->error ? top->error->message : NULL;
    top->is_stale = false;
    bool has_figures = top->profile && top->profile->interval_count;
    top->next_load_us = start_us + MAX(has_figures ? REFRESH_US : 0,
                                       LOADING_PART * (g_get_monotonic_time() - start_us));
}

static gboolean on_poll(void *context) {
    top_state *top = context;
    int64_t now_us = g_get_monotonic_time();
    top->is_stale |= recent_update(top->recent, now_us);
    if (top->display.is_paused || now_us < top->next_load_us)
        return G_SOURCE_CONTINUE;
    if (top->is_stale)
        load(top);
    frame_draw(&top->display);
    return G_SOURCE_CONTINUE;
}

static bool names_a_page(char key) {
    for (int i = 0; i < PANE_COUNT; i++)
        if (panes[i].key == key)
            return true;
    return key == SHOW_OVERVIEW || key == SHOW_OUTPUT || key == SHOW_HELP;
}

static void obey(top_state *top, char key) {
    top_display *display = &top->display;
    if (key == 'q' || key == CONTROL_C) {
        top_recorder_stop(top->recorder);
    } else if (key == 'p' || key == ' ') {
        display->is_paused = !display->is_paused;
    } else if (key == 's') {
        display->sorts++;
    } else if (key == 'c') {
        display->by_cpu = !display->by_cpu;
    } else if (key == 'h') {
        /* This switch needs the profile to be loaded again, so the display moves on to the
         * present. */
        display->hides_libraries = !display->hides_libraries;
        display->is_paused = false;
        load(top);
    } else if (names_a_page(key)) {
        display->shown = key;
        display->sorts = 0;
    }
}

static gboolean on_keys(int descriptor, G_GNUC_UNUSED GIOCondition condition, void *context) {
    top_state *top = context;
    char keys[64];
    ssize_t count = read(descriptor, keys, sizeof keys);
    if (count < 0 && (errno == EINTR || errno == EAGAIN))
        return G_SOURCE_CONTINUE;
    if (count <= 0) {
        top_recorder_stop(top->recorder);
        return G_SOURCE_REMOVE;
    }
    /* An escape begins the code of a key that has no use here, so the rest of the input is
     * dropped. */
    for (ssize_t i = 0; i < count && keys[i] != '\033'; i++)
        obey(top, keys[i]);
    frame_draw(&top->display);
    return G_SOURCE_CONTINUE;
}

static gboolean on_resize(void *context) {
    frame_draw(&((top_state *)context)->display);
    return G_SOURCE_CONTINUE;
}

static gboolean on_end_signal(void *context) {
    top_recorder_stop(((top_state *)context)->recorder);
    return on_resize(context);
}

static void on_recorder_end(G_GNUC_UNUSED GPid pid, int wait_status, void *context) {
    top_state *top = context;
    top->has_ended = true;
    top->wait_status = wait_status;
}

int top_loop(top_recorder *recorder, const char *subject, int64_t window_us) {
    g_autoptr(recent_profile) recent = recent_new(recorder->profile_path, window_us);
    top_state top = {.display = {.subject = subject, .recorder = recorder, .shown = SHOW_OVERVIEW},
                     .recorder = recorder,
                     .recent = recent};
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        g_unix_signal_add(endings[i], on_end_signal, &top);
    g_unix_signal_add(SIGWINCH, on_resize, &top);
    g_unix_fd_add(STDIN_FILENO, G_IO_IN | G_IO_HUP | G_IO_ERR, on_keys, &top);
    /* Once the recorder is reaped, its pid may be given to another process. So nothing that could
     * signal it may run after this callback. */
    g_child_watch_add_full(G_PRIORITY_HIGH, recorder->pid, on_recorder_end, &top, NULL);
    g_timeout_add(POLL_MS, on_poll, &top);

    screen_enter();
    frame_draw(&top.display);
    while (!top.has_ended)
        g_main_context_iteration(NULL, TRUE);
    screen_leave();

    while (g_source_remove_by_user_data(&top))
        continue;
    model_destroy(top.profile);
    g_clear_error(&top.error);
    return top.wait_status;
}
