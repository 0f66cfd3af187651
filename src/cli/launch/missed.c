#include "cli/launch/missed.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/launch/destination.h"
#include "cli/launch/obstacles.h"
#include "cli/launch/outcome.h"
#include "cli/text.h"
#include "format/encode.h"
#include "format/secrets.h"
#include "read/text.h"

enum { MOST_REASONS = 16, MOST_NAMES = 3, LONGEST_NAME = 60 };

/* The processes that were missed for one reason. */
typedef struct missed_group {
    char *reason;
    GPtrArray *names; /* Distinct. */
    uint64_t count;
} missed_group;

struct missed_processes {
    const destination *profile;
    off_t first_size;
    int socket;
    char *password;
    missed_group groups[MOST_REASONS];
    size_t group_count;
};

static off_t size_of(const destination *profile) {
    struct stat about;
    return stat(profile->path, &about) == 0 ? about.st_size : 0;
}

static int open_socket(const char *name) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = g_strlcpy(address.sun_path + 1, name, sizeof address.sun_path - 1);
    int listener = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return -1;
    if (bind(listener, (const struct sockaddr *)&address,
             offsetof(struct sockaddr_un, sun_path) + 1 + length) == 0 &&
        fcntl(listener, F_SETOWN, getpid()) == 0 && fcntl(listener, F_SETSIG, SIGCHLD) == 0 &&
        fcntl(listener, F_SETFL, O_ASYNC | O_NONBLOCK) == 0)
        return listener;
    close(listener);
    return -1;
}

missed_processes *missed_listen(const destination *profile, char ***environment) {
    g_autofree char *password = g_uuid_string_random();
    g_autofree char *name = g_strdup_printf("vmscope-%08x%08x", g_random_int(), g_random_int());
    g_autofree char *channel = g_strjoin(":", name, password, NULL);
    *environment = g_environ_setenv(*environment, "VMSCOPE_MISSED", channel, TRUE);
    missed_processes *self = g_new(missed_processes, 1);
    *self = (missed_processes){.profile = profile,
                               .first_size = size_of(profile),
                               .socket = open_socket(name),
                               .password = g_steal_pointer(&password)};
    return self;
}

static missed_group *group_for(missed_processes *self, const char *reason) {
    for (size_t i = 0; i < self->group_count; i++)
        if (strcmp(self->groups[i].reason, reason) == 0)
            return &self->groups[i];
    if (self->group_count == MOST_REASONS)
        return &self->groups[MOST_REASONS - 1];
    bool is_last = self->group_count == MOST_REASONS - 1;
    self->groups[self->group_count] =
        (missed_group){g_strdup(is_last ? "there are more reasons than can be listed" : reason),
                       g_ptr_array_new_with_free_func(g_free), 0};
    return &self->groups[self->group_count++];
}

/* The start of the command, in quotes, without its secrets or its program's folder. */
static char *name_of(const char *words, size_t size) {
    char masked[VMS__LONGEST_COMMAND + 1] = "";
    size = vms__mask_command(words, size, masked, sizeof masked - 1);
    const char *slash = strrchr(masked, '/');
    for (size_t i = 0; i < size; i++)
        if (!masked[i] || masked[i] == '\n')
            masked[i] = ' ';
    g_autofree char *line = text_line(g_strchomp(masked) + (slash ? slash + 1 - masked : 0));
    g_autofree char *start = text_shorten(line, LONGEST_NAME, false);
    return g_strdup_printf("'%s'", start);
}

static void add(missed_processes *self, const char *reason, const char *words, size_t size) {
    missed_group *group = group_for(self, reason);
    g_autofree char *name = name_of(words, size);
    group->count++;
    if (group->names->len < MOST_NAMES &&
        !g_ptr_array_find_with_equal_func(group->names, name, g_str_equal, NULL))
        g_ptr_array_add(group->names, g_steal_pointer(&name));
}

void missed_collect(missed_processes *self) {
    char report[VMS__LONGEST_COMMAND];
    for (ssize_t size; (size = recv(self->socket, report, sizeof report - 1, 0)) >= 0;) {
        const char *end = report + size;
        report[size] = '\0';
        const char *reason = strchr(report, '\0') + 1;
        const char *words = reason < end ? strchr(reason, '\0') + 1 : end;
        if (words < end && strcmp(report, self->password) == 0)
            add(self, reason, words, (size_t)(end - words));
    }
}

static char *sentence_of(missed_group *group) {
    bool has_others = group->count > group->names->len;
    g_ptr_array_add(group->names, NULL);
    g_autofree char *names = g_strjoinv(", ", (char **)group->names->pdata);
    if (group->count == 1)
        return g_strdup_printf("%s was not recorded: %s", names, group->reason);
    return g_strdup_printf("%" G_GUINT64_FORMAT " processes were not recorded (%s%s). For each, %s",
                           group->count, has_others ? "such as " : "", names, group->reason);
}

/* Appends the chunks in one write, because processes of the run may still be appending. It writes
 * nothing after a chunk that was cut short, since that would hide the damage. */
static bool store(const destination *profile, const vms__encoder *chunk) {
    g_auto(outcome) so_far = destination_outcome(profile);
    if (so_far.file_is_gone || so_far.is_cut_short)
        return false;
    int file = open(profile->path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (file < 0)
        return false;
    bool is_stored = write(file, chunk->bytes, chunk->size) == (ssize_t)chunk->size;
    close(file);
    return is_stored;
}

static void publish(const destination *profile, const GPtrArray *sentences) {
    vms__encoder out = {.stream = (uint64_t)g_random_int() << 32 | g_random_int() | 1};
    vms__chunk_begin(&out, VMS__CHUNK_MISSED);
    for (guint i = 0; i < sentences->len; i++) {
        vms__row_begin(&out);
        vms__row_text(&out, sentences->pdata[i]);
        vms__row_end(&out);
    }
    vms__chunk_end(&out, false);
    bool is_stored = store(profile, &out);
    for (guint i = 0; !is_stored && i < sentences->len; i++)
        cli_warn("%s", (const char *)sentences->pdata[i]);
    free(out.bytes);
}

void missed_finish(missed_processes *self, const char *program) {
    missed_collect(self);
    if (self->socket >= 0)
        close(self->socket);
    bool is_fruitless = !self->group_count && size_of(self->profile) == self->first_size;
    const char *obstacle = is_fruitless ? obstacle_in(program) : NULL;
    if (obstacle)
        add(self, obstacle, program, strlen(program));
    g_autoptr(GPtrArray) sentences = g_ptr_array_new_with_free_func(g_free);
    for (missed_group *group = self->groups; group < self->groups + self->group_count; group++) {
        g_ptr_array_add(sentences, sentence_of(group));
        g_ptr_array_unref(group->names);
        g_free(group->reason);
    }
    if (sentences->len)
        publish(self->profile, sentences);
    g_free(self->password);
    g_free(self);
}
