#include "cli/rotation/rotation.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>
#include <vmscope/vmscope.h>

#include "cli/command.h"
#include "cli/launch/recorder_options.h"
#include "cli/launch/survivors.h"
#include "cli/rotation/recovery.h"
#include "cli/rotation/series.h"
#include "cli/rotation/spool.h"
#include "cli/terminal.h"
#include "os/clock.h"
#include "push/push.h"
#include "symbols/symbols.h"

enum { CARRY_EVERY_US = 200 * G_TIME_SPAN_MILLISECOND };

#define PERIOD_FOR_PUSH "60"

struct rotation {
    char *folder;
    bool made_folder;
    spool source;
    series *files;
    outcome joined;
    bool is_behind; /* The last chunk could not be written. */
    GThread *carrier;
    GAsyncQueue *stop;
};

struct rotation_options rotation_options;

static guint64 files_to_keep;

static bool records(const char *feature) {
    g_autofree char *features = recorder_option_value("record");
    return features && strstr(features, feature);
}

static const char *conflict(void) {
    g_autofree char *append = recorder_option_value("append");
    g_autofree char *ring = recorder_option_value("trace-ring");
    if (!rotation_options.seconds)
        return rotation_options.keep ? "--keep needs --rotate" : NULL;
    if (append)
        return "--append does not go with --rotate, which always adds to its folder";
    return ring || records("trace") ? "a trace cannot be rotated; --trace-ring alone bounds one"
                                    : NULL;
}

bool rotation_check_options(void) {
    if (push_is_wanted() && !rotation_options.seconds)
        rotation_options.seconds = g_strdup(PERIOD_FOR_PUSH);
    const char *problem = conflict(), *keep = rotation_options.keep;
    if (problem) {
        cli_usage_error("%s", problem);
        return false;
    }
    if (keep && !g_ascii_string_to_unsigned(keep, 10, 1, G_MAXUINT32, &files_to_keep, NULL)) {
        cli_usage_error("keep takes a whole number above 0, not '%s'", keep);
        return false;
    }
    if (rotation_options.seconds)
        recorder_option_set("rotate", rotation_options.seconds);
    return true;
}

static void on_finished(const char *path) {
    if (records("native") && !symbols_store(path))
        cli_warn("cannot add the names of native code to %s: %s", path, g_strerror(errno));
    push_file(path);
}

static void free_rotation(rotation *self) {
    if (self->made_folder)
        rmdir(self->folder); /* If it is empty. */
    g_clear_pointer(&self->files, series_free);
    outcome_clear(&self->joined);
    g_async_queue_unref(self->stop);
    g_free(self->folder);
    g_free(self);
}

rotation *rotation_open(destination *profile, const char *folder, char *const *command) {
    bool is_new = !g_file_test(folder, G_FILE_TEST_EXISTS);
    if (g_str_equal(folder, "-") || (!is_new && !g_file_test(folder, G_FILE_TEST_IS_DIR))) {
        cli_fail("cannot write in %s: with --rotate, the output is a folder", folder);
        return NULL;
    }
    if (g_mkdir_with_parents(folder, 0777) != 0 || access(folder, W_OK | X_OK) != 0) {
        cli_fail("cannot write in %s: %s", folder, g_strerror(errno));
        return NULL;
    }
    recovery_complete_folder(folder);
    /* In whole milliseconds, so that the processes read the same period from the text. */
    uint64_t period_ms = (uint64_t)(g_ascii_strtod(rotation_options.seconds, NULL) * 1000 + 0.5);
    rotation *self = g_new(rotation, 1);
    *self =
        (rotation){g_strdup(folder), is_new, .joined = outcome_new(), .stop = g_async_queue_new()};
    if (!spool_open(&self->source, profile, folder, command, period_ms)) {
        free_rotation(self);
        return NULL;
    }
    series_plan plan = {self->folder,
                        command,
                        profile->run_id,
                        vms_now_ns(),
                        .keep = files_to_keep,
                        .on_finished = on_finished,
                        .is_needed = push_is_waiting};
    plan.period_ns = period_ms * VMS__MILLISECOND;
    g_autofree char *period =
        g_strdup_printf("%" PRIu64 ".%03u", period_ms / 1000, (unsigned)(period_ms % 1000));
    recorder_option_set("rotate", period);
    g_autofree char *from = g_strdup_printf("%" PRIu64, plan.from_ns % plan.period_ns);
    recorder_option_set("rotate-from", from);
    self->files = series_new(&plan);
    return self;
}

static bool take_chunk(void *context, const vms__chunk *chunk) {
    rotation *self = context;
    bool is_added = series_add(self->files, chunk);
    if (is_added)
        outcome_add(&self->joined, *chunk);
    else if (!self->is_behind)
        cli_warn("cannot write in %s: %s", self->folder, g_strerror(errno));
    self->is_behind = !is_added;
    return is_added;
}

static void carry(rotation *self) {
    if (spool_read(&self->source, take_chunk, self))
        series_tend(self->files, false);
    else
        series_prune(self->files);
}

static gpointer keep_carrying(gpointer context) {
    rotation *self = context;
    while (!g_async_queue_timeout_pop(self->stop, CARRY_EVERY_US))
        carry(self);
    return NULL;
}

void rotation_start(rotation *self) {
    push_start(self->folder);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    g_autoptr(GError) error = NULL;
    if (!(self->carrier = g_thread_try_new("rotation", keep_carrying, self, &error)))
        cli_warn("the profiles will be written only at the end: %s", error->message);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void rotation_hold(rotation *self) {
    if (!self->carrier)
        return;
    g_async_queue_push(self->stop, self);
    g_thread_join(g_steal_pointer(&self->carrier));
}

void rotation_outlast_writers(rotation *self) {
    destination *profile = self->source.file;
    sigset_t endings, before;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &endings, &before);
    struct timespec pause = {.tv_nsec = CARRY_EVERY_US * 1000L};
    while ((destination_is_shared(profile) || survivors_exist(profile->run_id)) &&
           sigtimedwait(&endings, NULL, &pause) < 0)
        carry(self);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

outcome rotation_end(rotation *self, bool is_quiet) {
    rotation_hold(self);
    bool is_whole = spool_read(&self->source, take_chunk, self);
    if (!self->joined.recorded)
        series_discard(self->files);
    series_tend(self->files, true);
    push_finish();
    series_prune(self->files);
    spool_close(&self->source, is_whole);
    if (!is_whole)
        cli_warn("the rest of the recording is in %s, until 'vmscope report %s' has room for it",
                 self->source.file->name, self->folder);
    outcome joined = self->joined;
    self->joined = (outcome){0};
    for (guint i = 0; i < joined.errors->len; i++)
        cli_warn("%s", (const char *)joined.errors->pdata[i]);
    uint64_t count = series_count(self->files);
    if (joined.recorded && !is_quiet)
        terminal_paragraph(stderr, STYLE_PLAIN, "",
                           "%s has %" PRIu64 " profile%s of this run. See 'vmscope report %s'.",
                           self->folder, count, count == 1 ? "" : "s", self->folder);
    free_rotation(self);
    return joined;
}

void rotation_cancel(rotation *self) {
    rotation_hold(self);
    push_finish();
    spool_close(&self->source, true);
    free_rotation(self);
}
