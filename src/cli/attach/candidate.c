#include "cli/attach/candidate.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/attach/permission.h"
#include "cli/command.h"
#include "cli/launch/recorder_options.h"
#include "cli/launch/runtimes.h"

enum { TRIES_FOR_A_NEW_PROCESS = 10, PAUSE_BETWEEN_TRIES_US = 20000 };

bool candidate_open(candidate *found, int pid, GError **error) {
    *found = (candidate){.process = target_open(pid, error)};
    g_autoptr(GArray) runtimes = found->process ? identify_runtimes(found->process) : NULL;
    for (guint i = runtimes ? runtimes->len : 0; i--;) {
        const found_runtime *each = &g_array_index(runtimes, found_runtime, i);
        if (each->is_exported || !found->runtime.is_exported)
            found->runtime = *each;
    }
    return found->process;
}

void candidate_clear(candidate *found) { g_clear_pointer(&found->process, target_close); }

/* The user may have named a wrapper script, or a container's first process. */
static char *suggest_descendant(int pid) {
    enum { MOST_LOOKS = 64 };
    g_autoptr(GArray) descendants = target_workers(pid);
    for (guint i = 0; i < MIN(descendants->len, MOST_LOOKS); i++) {
        g_auto(candidate) each = {0};
        if (candidate_open(&each, g_array_index(descendants, int, i), NULL) && each.runtime.name)
            return g_strdup_printf(". Its descendant %d runs %s", each.process->pid,
                                   each.runtime.title);
    }
    return g_strdup("");
}

/* /proc also answers to the id of a thread, which tools such as top may show. */
static int process_of(int thread) {
    g_autofree char *status = target_proc_file(thread, "status");
    const char *line = status ? strstr(status, "\nTgid:") : NULL;
    return line ? (int)strtol(line + strlen("\nTgid:"), NULL, 10) : thread;
}

bool candidate_open_named(candidate *found, int pid) {
    g_autoptr(GError) error = NULL;
    /* A shell's $! names a process that may have yet to load its runtime. */
    for (int tries = 0; candidate_open(found, process_of(pid), &error) && !found->runtime.name &&
                        tries < TRIES_FOR_A_NEW_PROCESS;
         tries++) {
        candidate_clear(found);
        g_usleep(PAUSE_BETWEEN_TRIES_US);
    }
    if (error) {
        g_autofree char *denial =
            error->code == G_FILE_ERROR_ACCES ? permission_explain(pid) : NULL;
        cli_fail("%s", denial ? denial : error->message);
        return false;
    }
    if (found->runtime.name)
        return true;
    g_autofree char *suggestion = suggest_descendant(pid);
    cli_fail("process %d (%.60s) runs no " RUNTIME_LANGUAGES ", and was left untouched%s", pid,
             found->process->command, suggestion);
    return false;
}

char **candidate_command(int pid) {
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid), *text = NULL;
    gsize size;
    if (!g_file_get_contents(path, &text, &size, NULL)) {
        cli_fail("there is no process %d", pid);
        return NULL;
    }
    /* A server that sets its title pads that with NULs. */
    while (size && !text[size - 1])
        size--;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (const char *word = text; word <= text + size; word += strlen(word) + 1)
        g_strv_builder_add(words, word);
    return g_strv_builder_end(words);
}

static bool sees_our_files(int pid) {
    g_autofree char *path = g_strdup_printf("/proc/%d/ns/mnt", pid);
    struct stat ours, theirs;
    return stat("/proc/self/ns/mnt", &ours) == 0 && stat(path, &theirs) == 0 &&
           ours.st_ino == theirs.st_ino;
}

static const char *find_obstacle(int pid) {
    g_autofree char *status = target_proc_file(pid, "status");
    if (status && strstr(status, "\nState:\tT"))
        return "it is stopped. Continue it with kill -CONT, or see its stacks with 'vmscope dump'";
    g_autofree char *ring = recorder_option_value("trace-ring");
    g_autofree char *log = recorder_option_value("filter-log");
    if ((ring || log) && !sees_our_files(pid))
        return "it writes the files of --trace-ring and --filter-log itself, and it is in another "
               "mount namespace";
    return NULL;
}

bool candidate_check(const candidate *found, GError **error) {
    const char *obstacle = runtime_named(found->runtime.name)->no_attach;
    obstacle = obstacle ? obstacle : found->runtime.obstacle;
    obstacle = obstacle ? obstacle : find_obstacle(found->process->pid);
    if (obstacle)
        g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, obstacle);
    return !obstacle;
}
