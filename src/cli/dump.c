#include <stdlib.h>

#include "cli/attach/permission.h"
#include "cli/command.h"
#include "cli/dump_print.h"
#include "cli/installation.h"
#include "cli/launch/runtimes.h"
#include "inspect/readers.h"

typedef struct dump {
    json_t *processes; /* NULL to print text. */
    int shown;
    bool has_failed;
    /* Some runtime was skipped because no stack reader exists for it. That is an error only if
     * nothing else was read. */
    bool has_passed_over;
} dump;

static void explain(const target *process, const found_runtime *runtime, const char *reason) {
    cli_warn("cannot read the %s in process %d: %s", runtime->title, process->pid, reason);
}

static void drop_unsupported(dump *self, const target *process, GArray *runtimes) {
    for (guint i = runtimes->len; i--;) {
        const found_runtime *each = &g_array_index(runtimes, found_runtime, i);
        const char *reason = runtime_named(each->name)->no_dump;
        if (!reason)
            continue;
        explain(process, each, reason);
        self->has_passed_over = true;
        g_array_remove_index(runtimes, i);
    }
}

/* Drops from `runtimes` those that cannot be read. */
static snapshot *take(dump *self, target *process, GArray *runtimes) {
    g_autofree char *own = installation_user_adapters();
    g_autofree char *installed = installation_adapters();
    snapshot *taken = snapshot_new(process);
    for (guint i = 0; i < runtimes->len;) {
        const found_runtime *runtime = &g_array_index(runtimes, found_runtime, i);
        vmd_reader *reader = reader_load(runtime, (const char *[]){own, installed, NULL});
        const char *failure =
            reader ? reader_run(reader, runtime, taken)
                   : "this installation has no reader for it. 'vmscope build-adapter' builds one "
                     "for the versions that 'vmscope dump --help' lists";
        if (!failure) {
            i++;
            continue;
        }
        explain(process, runtime, failure);
        self->has_failed = true;
        g_array_remove_index(runtimes, i);
    }
    snapshot_finish(taken);
    return taken;
}

static void show(dump *self, target *process, GArray *runtimes) {
    g_autoptr(snapshot) taken = take(self, process, runtimes);
    if (taken->cycles->len && !os_threads_stood_still(&taken->threads)) {
        g_autoptr(snapshot) later = take(self, process, runtimes);
        snapshot_confirm_cycles(taken, later);
    }
    if (!runtimes->len)
        return;
    g_autoptr(GString) titles = g_string_new(NULL);
    for (guint i = 0; i < runtimes->len; i++)
        g_string_append_printf(titles, "%s%s", i ? " and " : "",
                               g_array_index(runtimes, found_runtime, i).title);
    if (self->processes) {
        json_array_append_new(self->processes, dump_json(taken, titles->str));
    } else {
        fputs(self->shown ? "\n\n" : "", stdout);
        dump_print(stdout, taken, titles->str);
    }
    self->shown++;
}

/* A worker may have ended since it was listed. */
static void dump_process(dump *self, int pid, bool is_worker) {
    g_autoptr(GError) error = NULL;
    g_autoptr(target) process = target_open(pid, &error);
    if (process) {
        g_autoptr(GArray) runtimes = identify_runtimes(process);
        drop_unsupported(self, process, runtimes);
        if (runtimes->len)
            show(self, process, runtimes);
    } else if (!is_worker || error->code != G_FILE_ERROR_NOENT) {
        g_autofree char *cause = error->code == G_FILE_ERROR_ACCES ? permission_explain(pid) : NULL;
        cli_warn("%s", cause ? cause : error->message);
        self->has_failed = true;
    }
}

static int run_dump(char **arguments) {
    gboolean as_json = FALSE, alone = FALSE;
    const GOptionEntry options[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print JSON, with every stack by itself", NULL},
        {"no-workers", 0, 0, G_OPTION_ARG_NONE, &alone, "Leave out the process's descendants",
         NULL},
        {0}};
    g_auto(GStrv) operands = cli_parse(
        arguments,
        &(cli_syntax){.options = options,
                      .min_operands = 1,
                      .max_operands = 1,
                      .epilogue =
                          "The process is only read: it may be deadlocked or stopped.\n"
                          "It may hold Python 3.11 to 3.15, Ruby 3.1 or 4.0, Lua 5.1 to 5.5 "
                          "or LuaJIT 2.1."});
    pid_t pid;
    if (!pid_parse(operands[0], &pid))
        return cli_usage_error("'%s' is not a process id", operands[0]);

    dump self = {.processes = as_json ? json_array() : NULL};
    dump_process(&self, pid, false);
    if (!alone && (self.shown || !self.has_failed)) {
        g_autoptr(GArray) workers = target_workers(pid);
        for (guint i = 0; i < workers->len; i++)
            dump_process(&self, g_array_index(workers, int, i), true);
    }
    if (self.processes && self.shown) {
        json_dumpf(self.processes, stdout, JSON_INDENT(1) | JSON_ENSURE_ASCII);
        putchar('\n');
    }
    json_decref(self.processes);
    self.has_failed |= !self.shown && self.has_passed_over;
    if (!self.shown && !self.has_failed)
        return cli_fail("found no Python, Ruby, Lua or LuaJIT in process %d%s", pid,
                        alone ? "" : " or its descendants");
    return self.has_failed ? EXIT_BAD_INPUT : EXIT_SUCCESS;
}

const cli_command dump_command = {
    "dump", "PID", "Print the stacks of a running process, and what they wait for", run_dump};
