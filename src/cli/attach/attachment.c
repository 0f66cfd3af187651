#include "cli/attach/attachment.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cli/attach/candidate.h"
#include "cli/attach/entrance.h"
#include "cli/attach/inbox.h"
#include "cli/attach/permission.h"
#include "cli/attach/workers.h"
#include "cli/command.h"
#include "cli/launch/recorder_options.h"

enum {
    SEARCH_US = G_USEC_PER_SEC,
    PATIENCE_AT_THE_START_US = G_USEC_PER_SEC,
    PATIENCE_AT_THE_END_US = 10 * G_USEC_PER_SEC
};

/* A process that has been attached to. The children that it forks from then on share its pipes. */
typedef struct member {
    int pid;
    entrance door;
    inbox box;
} member;

struct attachment {
    int pid;
    char *runtime;
    int profile;
    GString *options;
    GPtrArray *members;
    GHashTable *descendants;
    gint64 next_search;
    unsigned switches; /* How many pauses and resumes it has been sent. */
    bool has_begun;
};

static void add_option(GString *options, const char *name, const char *value) {
    g_string_append_len(options, name, (gssize)strlen(name) + 1);
    g_string_append_len(options, value, (gssize)strlen(value) + 1);
}

/* The recorder's options, as vms_channel has them. --signal is left out: the command takes that
 * signal, so the program's own handlers stay as they are. */
static GString *gather_options(const destination *profile) {
    GString *options = g_string_new(NULL);
    g_autofree char *run = g_strdup_printf("%016" PRIx64, profile->run_id);
    add_option(options, "run", run);
    add_option(options, "output", profile->path);
    for (const recorder_option *option = recorder_options; option->name; option++) {
        g_autofree char *value = recorder_option_value(option->name);
        if (value && strcmp(option->name, "signal") != 0)
            add_option(options, option->name, value);
    }
    return g_string_append_c(options, '\0');
}

static void free_member(gpointer pointer) {
    member *each = pointer;
    entrance_close(&each->door);
    inbox_clear(&each->box);
    g_free(each);
}

static void switch_member(const member *each) {
    G_GNUC_UNUSED ssize_t fails_once_it_has_ended = write(each->door.to_process, "", 1);
}

static void explain_failure(int pid, const GError *error) {
    g_autofree char *denial = error->code == G_FILE_ERROR_ACCES ? permission_explain(pid) : NULL;
    if (denial)
        cli_warn("%s", denial);
    else
        cli_warn("cannot record process %d: %s", pid, error->message);
}

static bool enter(attachment *session, candidate *found) {
    int pid = found->process->pid;
    g_autoptr(GError) error = NULL;
    entrance door;
    if (!candidate_check(found, &error) ||
        !entrance_open(&door, found->process, &found->runtime, session->options, &error)) {
        explain_failure(pid, error);
        return false;
    }
    member *entered = g_new(member, 1);
    *entered = (member){.pid = pid, .door = door};
    inbox_init(&entered->box);
    g_ptr_array_add(session->members, entered);
    if (session->switches % 2)
        switch_member(entered);
    return true;
}

static bool enter_worker(void *context, int pid) {
    attachment *session = context;
    for (guint i = 0; i < session->members->len; i++) {
        const member *each = session->members->pdata[i];
        if (each->pid == pid || entrance_is_inherited_by(&each->door, pid))
            return false;
    }
    g_auto(candidate) found = {0};
    g_autoptr(GError) error = NULL;
    if (!candidate_open(&found, pid, &error) && error->code == G_FILE_ERROR_ACCES)
        explain_failure(pid, error);
    else if (found.runtime.name)
        enter(session, &found);
    return true;
}

static void search_for_workers(attachment *session) {
    workers_search(&session->descendants, session->pid, enter_worker, session);
    session->next_search = g_get_monotonic_time() + SEARCH_US;
}

static void explain_silence(const member *each, bool is_ending) {
    g_autofree char *complaint = entrance_complaint(&each->door);
    const char *reason = each->box.refusal ? each->box.refusal : complaint;
    if (reason)
        cli_warn("cannot record process %d: %s", each->pid, reason);
    else if (!each->box.has_begun && !is_ending)
        cli_warn("process %d ended before it could be recorded", each->pid);
}

/* True if anything came. */
static bool receive(attachment *session, int timeout_ms, bool is_ending) {
    GPtrArray *members = session->members;
    g_autofree struct pollfd *pipes = g_new(struct pollfd, members->len);
    for (guint i = 0; i < members->len; i++)
        pipes[i] = (struct pollfd){((member *)members->pdata[i])->door.from_process, POLLIN, 0};
    bool came = members->len && poll(pipes, members->len, timeout_ms) > 0;
    for (guint i = members->len; i--;) {
        member *each = members->pdata[i];
        bool is_open =
            !pipes[i].revents || inbox_receive(&each->box, pipes[i].fd, session->profile);
        session->has_begun |= each->box.is_ready || (!is_open && each->box.has_begun);
        /* A forked child that runs none of the runtime's code keeps the pipe open. */
        if (!is_open || (is_ending && !pipes[i].revents && inbox_is_complete(&each->box))) {
            explain_silence(each, is_ending);
            g_ptr_array_remove_index(members, i);
        }
    }
    return came;
}

static void free_attachment(attachment *session) {
    g_ptr_array_unref(session->members);
    g_clear_pointer(&session->descendants, g_hash_table_unref);
    g_string_free(session->options, TRUE);
    g_free(session->runtime);
    close(session->profile);
    g_free(session);
}

attachment *attachment_begin(int pid, const destination *profile) {
    g_auto(candidate) found = {0};
    if (!candidate_open_named(&found, pid))
        return NULL;
    int file = open(profile->path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (file < 0) {
        cli_fail("cannot write %s: %s", profile->name, g_strerror(errno));
        return NULL;
    }
    signal(SIGPIPE, SIG_IGN);
    attachment *session = g_new(attachment, 1);
    *session = (attachment){.pid = found.process->pid,
                            .runtime = g_strdup(found.runtime.title),
                            .profile = file,
                            .options = gather_options(profile),
                            .members = g_ptr_array_new_with_free_func(free_member)};
    if (enter(session, &found))
        search_for_workers(session);
    gint64 deadline = g_get_monotonic_time() + PATIENCE_AT_THE_START_US;
    while (session->members->len && !session->has_begun && g_get_monotonic_time() < deadline)
        receive(session, 20, false);
    if (session->members->len || session->has_begun)
        return session;
    free_attachment(session);
    return NULL;
}

char *attachment_describe(const attachment *session) {
    guint workers = 0;
    for (guint i = 0; i < session->members->len; i++)
        workers += ((member *)session->members->pdata[i])->pid != session->pid;
    if (!workers)
        return g_strdup_printf("%s, process %d", session->runtime, session->pid);
    return g_strdup_printf("%s, process %d and %u worker%s", session->runtime, session->pid,
                           workers, workers > 1 ? "s" : "");
}

bool attachment_has_begun(const attachment *session) { return session->has_begun; }

bool attachment_serve(attachment *session, int timeout_ms) {
    if (g_get_monotonic_time() >= session->next_search)
        search_for_workers(session);
    receive(session, timeout_ms, false);
    return session->members->len;
}

void attachment_pause_or_resume(attachment *session) {
    session->switches++;
    for (guint i = 0; i < session->members->len; i++)
        switch_member(session->members->pdata[i]);
}

/* How long to wait for the last data. A process that has sent nothing by now is stuck, and gets
 * less. */
static gint64 patience_for(const GPtrArray *members) {
    for (guint i = 0; i < members->len; i++)
        if (((member *)members->pdata[i])->box.has_begun)
            return PATIENCE_AT_THE_END_US;
    return PATIENCE_AT_THE_START_US;
}

void attachment_end(attachment *session) {
    GPtrArray *members = session->members;
    for (guint i = 0; i < members->len; i++)
        entrance_end_recording(&((member *)members->pdata[i])->door);
    gint64 start = g_get_monotonic_time();
    while (members->len && g_get_monotonic_time() - start < patience_for(members))
        receive(session, 20, true);
    for (guint i = 0; i < members->len; i++)
        if (((member *)members->pdata[i])->box.has_begun)
            cli_warn(
                "process %d has not finished its recording, and will when its runtime next lets "
                "it. 'vmscope dump' shows what it is doing",
                ((member *)members->pdata[i])->pid);
    free_attachment(session);
}
