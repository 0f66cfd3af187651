#include "cli/top/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/launch/recorder_options.h"

enum { MOST_OUTPUT_BYTES = 65536 };

static char **command_line(const top_recorder *recorder, char *const *operands, bool attaches) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_strv_builder_add_many(words, self ? self : "vmscope", attaches ? "attach" : "run", "--quiet",
                            "--flush=0.5", "-o", recorder->profile_path, NULL);
    for (const recorder_option *option = recorder_options; option->name; option++) {
        g_autofree char *value = recorder_option_value(option->name);
        g_autofree char *word =
            g_strconcat("--", option->name, option->placeholder ? "=" : NULL, value, NULL);
        if (value)
            g_strv_builder_add(words, word);
    }
    if (!attaches)
        g_strv_builder_add(words, "--");
    g_strv_builder_addv(words, (const char **)operands);
    return g_strv_builder_end(words);
}

/* Should `top` be killed, the recording ends as it would after SIGTERM. */
static void leave_terminal(G_GNUC_UNUSED void *unused) {
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    /* A shell starts background jobs with SIGINT ignored, but `top` stops the recorder with it. */
    signal(SIGINT, SIG_DFL);
}

bool top_recorder_start(top_recorder *recorder, char *const *operands, bool attaches) {
    g_autoptr(GError) error = NULL;
    recorder->folder = g_dir_make_tmp("vmscope-top-XXXXXX", &error);
    if (!recorder->folder) {
        cli_fail("%s", error->message);
        return false;
    }
    recorder->profile_path = g_build_filename(recorder->folder, "profile.vms", NULL);
    recorder->output_path = g_build_filename(recorder->folder, "output", NULL);
    int output = open(recorder->output_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (output < 0) {
        cli_fail("cannot write %s: %s", recorder->output_path, g_strerror(errno));
        return false;
    }
    g_auto(GStrv) words = command_line(recorder, operands, attaches);
    bool started = g_spawn_async_with_fds(
        NULL, words, NULL,
        G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH | G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
        leave_terminal, NULL, &recorder->pid, -1, output, output, &error);
    close(output);
    if (!started)
        cli_fail("%s", error->message);
    return started;
}

void top_recorder_stop(top_recorder *recorder) {
    static const int signals[] = {SIGINT, SIGTERM, SIGKILL};
    int step = MIN(recorder->stop_requests, (int)G_N_ELEMENTS(signals) - 1);
    recorder->stop_requests++;
    kill(-recorder->pid, signals[step]);
}

/* The end of the output. If that is not all of it, it begins at the start of a line. */
static GString *end_of_output(const top_recorder *recorder, bool *is_all) {
    GString *text = g_string_set_size(g_string_new(NULL), MOST_OUTPUT_BYTES);
    int file = open(recorder->output_path, O_RDONLY | O_CLOEXEC);
    off_t size = file < 0 ? 0 : lseek(file, 0, SEEK_END);
    ssize_t taken = pread(file, text->str, text->len, MAX(0, size - MOST_OUTPUT_BYTES));
    if (file >= 0)
        close(file);
    g_string_truncate(text, (gsize)MAX(taken, 0));
    *is_all = size <= MOST_OUTPUT_BYTES;
    const char *line_end = *is_all ? NULL : memchr(text->str, '\n', text->len);
    return line_end ? g_string_erase(text, 0, line_end + 1 - text->str) : text;
}

char **top_recorder_last_lines(const top_recorder *recorder, guint count) {
    bool is_all;
    g_autoptr(GString) text = end_of_output(recorder, &is_all);
    g_strchomp(text->str);
    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
    guint length = g_strv_length(lines);
    return g_strdupv(lines + length - MIN(length, count));
}

void top_recorder_replay(top_recorder *recorder) {
    bool is_all;
    g_autoptr(GString) text = end_of_output(recorder, &is_all);
    fwrite(text->str, 1, text->len, stdout);
    fflush(stdout);
    recorder->keeps_output = !is_all;
    if (!is_all)
        cli_warn("that was the end of the output; all of it is in %s", recorder->output_path);
}

void top_recorder_clear(top_recorder *recorder) {
    /* Besides the profile there may be ring files. */
    g_autoptr(GDir) files = recorder->folder ? g_dir_open(recorder->folder, 0, NULL) : NULL;
    for (const char *name; files && (name = g_dir_read_name(files));) {
        g_autofree char *path = g_build_filename(recorder->folder, name, NULL);
        if (!recorder->keeps_output || !g_str_equal(path, recorder->output_path))
            g_unlink(path);
    }
    if (files)
        g_rmdir(recorder->folder);
    g_free(recorder->folder);
    g_free(recorder->profile_path);
    g_free(recorder->output_path);
}
