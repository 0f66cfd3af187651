#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/attach/permission.h"
#include "cli/command.h"
#include "cli/duration_option.h"
#include "cli/input.h"
#include "cli/launch/child.h"
#include "cli/launch/recorder_options.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "cli/terminal_kind.h"
#include "cli/top/loop.h"
#include "read/streams.h"

static const uint64_t SHORTEST_WINDOW_NS = 1000000000;

static char *output_name, *window_text;

static const GOptionEntry options[] = {
    {"window", 'w', 0, G_OPTION_ARG_FILENAME, &window_text, "Show this much of the past (10s)",
     "TIME"},
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output_name, "Keep the whole profile", "FILE"},
    {0}};

static bool keep_profile(const top_recorder *recorder) {
    g_autoptr(GBytes) bytes = profile_bytes(recorder->profile_path, NULL);
    if (!bytes)
        return true;
    output_file output;
    if (!output_open(&output, output_name, KIND_PROFILE, (char *[]){recorder->profile_path, NULL}))
        return false;
    fwrite(g_bytes_get_data(bytes, NULL), 1, g_bytes_get_size(bytes), output.stream);
    if (!output_commit(&output))
        return false;
    terminal_paragraph(stderr, STYLE_PLAIN, "", "Wrote %s. For more, see 'vmscope report --help'.",
                       output_name);
    return true;
}

/* Finds a wrong -o before a long run, and not after it. */
static bool can_keep_profile(char *const *operands) {
    output_file output;
    bool writable = output_open(&output, output_name, KIND_PROFILE, operands);
    output_discard(&output);
    return writable;
}

/* Returns a wait status. If the command ended because we told it to stop, that counts as
 * success. */
static int watch(char *const *operands, bool attaches, uint64_t window_ns) {
    g_auto(top_recorder) recorder = {0};
    if (!top_recorder_start(&recorder, operands, attaches))
        return W_EXITCODE(EXIT_BAD_INPUT, 0);
    g_autofree char *subject =
        attaches ? g_strconcat("pid ", operands[0], NULL) : g_strdup(operands[0]);
    int wait_status = top_loop(&recorder, subject, (int64_t)(window_ns / 1000));
    top_recorder_replay(&recorder);
    if (output_name && !keep_profile(&recorder))
        return W_EXITCODE(EXIT_BAD_INPUT, 0);
    return recorder.stop_requests ? 0 : wait_status;
}

static int top(char **arguments) {
    const cli_syntax syntax = {.options = options,
                               .more_options = recorder_options_entries(),
                               .max_operands = -1,
                               .options_first = true,
                               .epilogue = "Press ? for the keys, and q to quit."};
    g_auto(GStrv) operands = cli_parse(arguments, &syntax);
    if (!*operands)
        return cli_usage_error("give a process id, or a command after --");
    pid_t pid;
    bool attaches = pid_parse(operands[0], &pid);
    if (attaches && operands[1])
        return cli_usage_error("options go before the process id");
    uint64_t window_ns = 10 * SHORTEST_WINDOW_NS;
    if (!duration_option("--window", window_text, &window_ns) || !recorder_options_check())
        return EXIT_USAGE;
    if (window_ns < SHORTEST_WINDOW_NS)
        return cli_usage_error("--window must be at least 1s");
    if (g_strcmp0(output_name, "-") == 0)
        return cli_usage_error("-o needs a file, because standard output is the display");
    if (!isatty(STDIN_FILENO) || !terminal_is_interactive(stdout))
        return cli_fail("top needs a terminal; 'vmscope %s' records without one",
                        attaches ? "attach" : "run");
    if (output_name && !can_keep_profile(operands))
        return EXIT_BAD_INPUT;
    return child_mirror_status(watch(operands, attaches, window_ns));
}

const cli_command top_command = {"top", "[OPTION...] PID | -- COMMAND...",
                                 "Watch a process or a command live", top};
