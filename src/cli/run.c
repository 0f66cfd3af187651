#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/launch/child.h"
#include "cli/launch/conclusion.h"
#include "cli/launch/environment.h"
#include "cli/launch/outcome.h"
#include "cli/launch/recorder_options.h"
#include "cli/launch/runtimes.h"
#include "cli/launch/survivors.h"
#include "symbols/read_ahead.h"

/* The same statuses as a shell gives. */
enum { EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127 };

static void start_rotating(void *files) { rotation_start(files); }

static child_result record(char *const *command, const destination *profile, rotation *files) {
    g_auto(GStrv) environment = environment_for_run(profile->run_id, profile->path);
    for (const recorder_option *option = recorder_options; option->name; option++) {
        g_autofree char *value = recorder_option_value(option->name);
        environment = environment_with_option(environment, option->name, value);
    }
    g_autofree char *features = recorder_option_value("record");
    if (!files && features && strstr(features, "native"))
        read_ahead_start(profile->path);
    g_autofree char *signal_name = recorder_option_value("signal");
    child_switch pause = {.signal_number = signal_name ? vms__signal_named(signal_name) : 0};
    g_autofree char *switch_id = NULL;
    if (pause.signal_number) {
        int id = vms__switch_publish(&pause.shared, profile->run_id, profile->about.st_mode);
        if (id < 0)
            cli_warn("cannot share the signal with the command's processes (%s); send it to one "
                     "of them instead",
                     g_strerror(errno));
        else
            switch_id = g_strdup_printf("%d", id);
    }
    environment = environment_with_option(environment, "switch", switch_id);
    missed_processes *missed = missed_listen(profile, &environment);
    child_result result =
        child_run(command, environment, &pause, missed, files ? start_rotating : NULL, files);
    if (files)
        rotation_hold(files);
    missed_finish(missed, command[0]);
    return result;
}

static void explain_trouble(char *const *command, const outcome *joined, bool still_running) {
    if (!joined->runtime && !joined->errors->len && !still_running && !joined->is_cut_short)
        cli_warn("'%s' never started a supported runtime (" RUNTIME_LANGUAGES ") or a VM that "
                 "links vmscope; 'vmscope doctor' lists those found",
                 command[0]);
}

static void conclude(char *const *command, destination *profile) {
    /* This is asked before the profile is read, because a process that ends in between has then
     * written all that it had. */
    bool still_running = survivors_exist(profile->run_id) ||
                         (destination_is_in_place(profile) && destination_is_shared(profile));
    g_auto(outcome) joined = destination_outcome(profile);
    if (!conclusion_begin(profile, &joined))
        return;
    explain_trouble(command, &joined, still_running);
    if (still_running && !(conclusion_is_quiet() && joined.recorded))
        cli_warn("processes that the command started are still running, and may add to %s",
                 profile->name);
    conclusion_end(profile, &joined, still_running);
}

/* Goes on rotating after the command has ended, since nobody else could do so for a daemon, or for
 * workers that outlive their master. */
static void conclude_rotation(char *const *command, destination *profile, rotation *files) {
    if (survivors_exist(profile->run_id) || destination_is_shared(profile)) {
        if (!conclusion_is_quiet())
            cli_warn("processes that the command started are still running, so vmscope stays to "
                     "rotate their profiles");
        rotation_outlast_writers(files);
    }
    g_auto(outcome) joined = rotation_end(files, conclusion_is_quiet());
    explain_trouble(command, &joined, false);
}

static int run(char **arguments) {
    const cli_syntax syntax = {.options = conclusion_options(),
                               .more_options = recorder_options_entries(),
                               .max_operands = -1,
                               .options_first = true,
                               .epilogue =
                                   "The default is samples; for exact counts, use --record calls.\n"
                                   "A PATTERN is a glob on a function's name, file or "
                                   "file:line. BYTES may end in K, M or G."};
    g_auto(GStrv) command = cli_parse(arguments, &syntax);
    if (!*command)
        return cli_usage_error("no command to run");
    if (!conclusion_check_options())
        return EXIT_USAGE;

    g_auto(destination) profile = {0};
    rotation *files = NULL;
    if (!conclusion_prepare(&profile, command, &files))
        return EXIT_BAD_INPUT;
    child_result child = record(command, &profile, files);
    if (child.start_error) {
        if (files)
            rotation_cancel(files);
        else
            destination_undo(&profile);
        bool missing = child.start_error == ENOENT;
        cli_warn("cannot run '%s': %s", command[0],
                 missing ? "command not found" : g_strerror(child.start_error));
        return missing ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
    }
    if (files)
        conclude_rotation(command, &profile, files);
    else
        conclude(command, &profile);
    return child_mirror_status(child.wait_status);
}

const cli_command run_command = {"run", "[OPTION...] -- COMMAND...",
                                 "Run a command and record its profile", run};
