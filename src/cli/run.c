#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/html.h"
#include "cli/input.h"
#include "cli/launch/child.h"
#include "cli/launch/environment.h"
#include "cli/launch/outcome.h"
#include "cli/launch/recorder_options.h"
#include "cli/launch/runtimes.h"
#include "cli/launch/survivors.h"
#include "cli/output.h"
#include "cli/views/view.h"
#include "format/filter_log.h"
#include "symbols/read_ahead.h"
#include "symbols/symbols.h"

/* As a shell has them. */
enum { EXIT_CANNOT_EXECUTE = 126, EXIT_NOT_FOUND = 127 };

static char *output_name, *html_name;
static gboolean quiet, no_source;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output_name, "The profile (vmscope.vms)", "FILE"},
    {"html", 0, 0, G_OPTION_ARG_FILENAME, &html_name, "Also write the HTML report", "FILE"},
    {"no-source", 0, 0, G_OPTION_ARG_NONE, &no_source, "Leave source code out of it", NULL},
    {"quiet", 'q', 0, G_OPTION_ARG_NONE, &quiet, "Print no summary", NULL},
    {0}};

static child_result record(char *const *command, const destination *profile) {
    g_auto(GStrv) environment = environment_for_run(profile->run_id, profile->path);
    for (const recorder_option *option = recorder_options; option->name; option++) {
        g_autofree char *value = recorder_option_value(option->name);
        environment = environment_with_option(environment, option->name, value);
    }
    g_autofree char *features = recorder_option_value("record");
    if (features && strstr(features, "native"))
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
    return child_run(command, environment, &pause);
}

static void explain_trouble(char *const *command, const outcome *joined, bool still_running) {
    bool in_summary = joined->recorded && !quiet;
    for (guint i = 0; !in_summary && i < joined->errors->len; i++)
        cli_warn("%s", (const char *)joined->errors->pdata[i]);
    g_autofree char *bypass = runtime_find_bypass(command);
    if (bypass)
        cli_warn("'%s' ignores the start-up variable that loads vmscope; run it without that "
                 "option to profile it",
                 bypass);
    else if (!joined->runtime && !still_running && !joined->is_cut_short)
        cli_warn("'%s' never started a supported runtime (Lua, LuaJIT, Ruby, Python, or a VM that "
                 "links vmscope); 'vmscope doctor' lists those found",
                 command[0]);
}

static void print_summary(const model *recorded, const destination *profile,
                          const outcome *joined) {
    const view *summary = views[0];
    fputc('\n', stderr);
    view_show(summary, &(report){.profile = recorded,
                                 .out = stderr,
                                 .metric = METRIC_WALL,
                                 .limit = summary->default_limit});
    g_autofree char *asked = recorder_option_value("record");
    char picked[80], possible[80];
    if (!asked)
        terminal_paragraph(stderr, STYLE_DIM, "", "Picked %s. --record takes any of: %s.",
                           vms_features_text(joined->recorded, picked, sizeof picked),
                           vms_features_text(joined->supported, possible, sizeof possible));
    terminal_paragraph(stderr, STYLE_PLAIN, "",
                       "Wrote %s%s%s. For more, see 'vmscope report --help'.", profile->name,
                       html_name ? " and " : "", html_name ? html_name : "");
}

/* Finds a wrong --html before a long run, and not after it. */
static bool can_write_page(char *const *command, const destination *profile) {
    if (strcmp(html_name, "-") == 0) {
        cli_fail("--html needs a file, because standard output is the command's");
        return false;
    }
    g_autofree char *log = recorder_option_value("filter-log");
    g_autofree char *page_path = g_canonicalize_filename(html_name, NULL);
    if (g_strcmp0(log, page_path) == 0) {
        cli_fail("--html and --filter-log both name %s", html_name);
        return false;
    }
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)command);
    g_strv_builder_add(builder, profile->path);
    g_auto(GStrv) inputs = g_strv_builder_end(builder);
    output_file page;
    bool writable = output_open(&page, html_name, KIND_PAGE, inputs);
    output_discard(&page);
    return writable;
}

static bool can_write_filter_log(void) {
    g_autofree char *log = recorder_option_value("filter-log");
    if (!log || vms__may_be_filter_log(log))
        return true;
    cli_fail("refusing to write to %s, which is not a filter log", log);
    return false;
}

static void present(const destination *profile, const outcome *joined) {
    g_autoptr(model) recorded = input_load(profile->name);
    if (recorded && html_name && !html_save(recorded, html_name, !no_source))
        html_name = NULL;
    if (recorded && !quiet)
        print_summary(recorded, profile, joined);
}

static void tell_of_previous(const destination *profile) {
    if (destination_has_previous(profile))
        cli_warn("the profile that was in %s is kept as %s until the next run", profile->name,
                 profile->previous);
}

static void conclude(char *const *command, destination *profile) {
    /* Asked first, because a process that ends meanwhile has written all that it had. */
    bool still_running = survivors_exist(profile->run_id) ||
                         (destination_is_in_place(profile) && destination_is_shared(profile));
    g_auto(outcome) joined = outcome_read(profile);
    if (joined.file_is_gone) {
        cli_warn("%s was removed or replaced while the command ran", profile->name);
        tell_of_previous(profile);
        return;
    }
    explain_trouble(command, &joined, still_running);
    if (still_running && !(quiet && joined.recorded))
        cli_warn("processes that the command started are still running, and may add to %s",
                 profile->name);
    if (!joined.recorded && !still_running) {
        bool existed = profile->found.st_mode;
        if (destination_undo(profile))
            cli_warn("nothing was recorded, so %s %s", profile->name,
                     existed ? "is as it was" : "was not written");
        return;
    }
    bool is_whole = still_running || !joined.is_cut_short;
    if (!is_whole)
        cli_warn("%s is cut short, as when the disk is full", profile->name);
    if (joined.recorded && is_whole)
        destination_drop_previous(profile);
    else
        tell_of_previous(profile);
    if ((joined.recorded & VMS_RECORD_NATIVE) && is_whole && !symbols_store(profile->path))
        cli_warn("cannot add the names of native code to %s: %s", profile->name, g_strerror(errno));
    if (joined.recorded && (html_name || !quiet))
        present(profile, &joined);
}

static int run(char **arguments) {
    const cli_syntax syntax = {.options = options,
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
    if (!recorder_options_check())
        return EXIT_USAGE;

    g_autofree char *append = recorder_option_value("append");
    g_auto(destination) profile = {0};
    if (!destination_open(&profile, output_name ? output_name : "vmscope.vms", command, append))
        return EXIT_BAD_INPUT;
    if (!can_write_filter_log() || (html_name && !can_write_page(command, &profile))) {
        destination_undo(&profile);
        return EXIT_BAD_INPUT;
    }
    child_result child = record(command, &profile);
    if (child.start_error) {
        destination_undo(&profile);
        bool missing = child.start_error == ENOENT;
        cli_warn("cannot run '%s': %s", command[0],
                 missing ? "command not found" : g_strerror(child.start_error));
        return missing ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
    }
    conclude(command, &profile);
    return child_mirror_status(child.wait_status);
}

const cli_command run_command = {"run", "[OPTION...] -- COMMAND...",
                                 "Run a command and record its profile", run};
