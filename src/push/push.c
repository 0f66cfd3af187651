#include "push/push.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/installation.h"
#include "push/labels.h"
#include "push/settings.h"

/* How long the command waits for the sender to end. It is under the ten seconds that a container is
 * given to stop. */
enum { PATIENCE_SECONDS = PUSH_FAREWELL_SECONDS + 3 };

static const char *settings[PUSH_SETTING_COUNT];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* Guards the rest. */
static int channel = -1;
static GPid sender;
static GQueue unread = G_QUEUE_INIT; /* Paths that the sender has not answered, oldest first. */

static char *sender_path(void) {
    g_autofree char *folder = installation_adapters();
    return g_build_filename(folder, "vmscope-push", NULL);
}

bool push_check(const char *labels) {
    if (!push_settings_from_options(settings))
        return false;
    if (!push_is_wanted())
        return true;
    g_autofree char *program = sender_path();
    if (access(program, X_OK) == 0)
        return labels_check(labels);
    cli_warn("--push needs %s, which is built where libcurl is found", program);
    return false;
}

/* A signal for the whole group must leave the sender alive for the last profile. */
static void block_signals(void *context G_GNUC_UNUSED) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
}

/* `run` closes its standard streams, whose numbers a new descriptor would then take. */
static int above_standard_streams(int descriptor) {
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return moved;
}

static bool send_packet(const void *bytes, size_t size) {
    return send(channel, bytes, size, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0;
}

static void start_sender(void) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        cli_warn("push: cannot start the sender: %s", g_strerror(errno));
        return;
    }
    int ours = above_standard_streams(ends[0]), theirs = above_standard_streams(ends[1]);
    g_autofree char *program = sender_path();
    g_autoptr(GError) error = NULL;
    g_spawn_async_with_fds(NULL, (char *[]){program, NULL}, NULL,
                           G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL, block_signals,
                           NULL, &sender, theirs, -1, -1, &error);
    close(theirs);
    if (error) {
        cli_warn("push: cannot start the sender: %s", error->message);
        close(ours);
        return;
    }
    channel = ours;
    g_autoptr(GString) packet = g_string_new(NULL);
    for (push_setting i = 0; i < PUSH_SETTING_COUNT; i++)
        g_string_append_c(g_string_append(packet, settings[i] ? settings[i] : ""), '\0');
    send_packet(packet->str, packet->len);
}

static void forget_sender(void) {
    close(channel);
    channel = -1;
    for (char *path; (path = g_queue_pop_head(&unread)); g_free(path))
        cli_warn("push: the sender ended before it had read %s", path);
}

static void take_answers(void) {
    while (channel >= 0) {
        char answer;
        ssize_t size = recv(channel, &answer, sizeof answer, MSG_DONTWAIT);
        if (size > 0) {
            g_free(g_queue_pop_head(&unread));
        } else if (size < 0 && errno == EAGAIN) {
            return;
        } else {
            forget_sender();
            /* Its end of the socket closes only as it exits. */
            waitpid(sender, NULL, 0);
        }
    }
}

void push_start(const char *folder) {
    if (!push_is_wanted())
        return;
    pthread_mutex_lock(&lock);
    settings[PUSH_FOLDER] = g_strdup(folder);
    start_sender();
    pthread_mutex_unlock(&lock);
}

void push_file(const char *path) {
    if (!push_is_wanted())
        return;
    pthread_mutex_lock(&lock);
    take_answers();
    if (channel < 0)
        start_sender();
    if (channel >= 0 && send_packet(path, strlen(path)))
        g_queue_push_tail(&unread, g_strdup(path));
    else
        cli_warn("push: %s is left out, because the sender does not answer", path);
    pthread_mutex_unlock(&lock);
}

static int compare_paths(const void *left, const void *right) { return strcmp(left, right); }

bool push_is_waiting(const char *path) {
    pthread_mutex_lock(&lock);
    take_answers();
    bool is_waiting = g_queue_find_custom(&unread, path, compare_paths) != NULL;
    pthread_mutex_unlock(&lock);
    return is_waiting;
}

void push_finish(void) {
    pthread_mutex_lock(&lock);
    gint64 deadline = g_get_monotonic_time() + PATIENCE_SECONDS * G_TIME_SPAN_SECOND;
    if (channel >= 0)
        shutdown(channel, SHUT_WR);
    for (gint64 left; channel >= 0 && (left = deadline - g_get_monotonic_time()) > 0;) {
        poll(&(struct pollfd){.fd = channel, .events = POLLIN}, 1,
             (int)(left / G_TIME_SPAN_MILLISECOND) + 1);
        take_answers();
    }
    if (channel >= 0) {
        kill(sender, SIGKILL);
        forget_sender();
    }
    pthread_mutex_unlock(&lock);
}
