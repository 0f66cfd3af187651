#include <signal.h>
#include <stdio.h>

#include "cli/attach/attachment.h"
#include "cli/attach/candidate.h"
#include "cli/attach/permission.h"
#include "cli/command.h"
#include "cli/launch/conclusion.h"
#include "cli/launch/recorder_options.h"
#include "cli/terminal.h"
#include "os/shared_switch.h"

enum { LONGEST_SERVE_MS = 200, LONGEST_DURATION = 366 * 24 * 3600 };

static char *duration_text;
static volatile sig_atomic_t end_wanted, switches_wanted;

static const GOptionEntry duration_option = {
    "duration", 'd', 0, G_OPTION_ARG_FILENAME, &duration_text, "Stop after this long", "SECONDS"};

static void on_end_signal(int number) { end_wanted = number; }

static void on_pause_signal(G_GNUC_UNUSED int number) { switches_wanted = switches_wanted + 1; }

/* The first signal ends the recording. A second one ends the command at once, which does the
 * attached process no harm. */
static void take_signals(void) {
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        if (endings[i] != SIGHUP || signal(SIGHUP, SIG_IGN) != SIG_IGN)
            sigaction(endings[i],
                      &(struct sigaction){.sa_handler = on_end_signal,
                                          .sa_flags = (int)(SA_RESETHAND | SA_RESTART)},
                      NULL);
    g_autofree char *pause_name = recorder_option_value("signal");
    if (pause_name)
        signal(vms__signal_named(pause_name), on_pause_signal);
}

static void announce(const attachment *session) {
    g_autofree char *what = attachment_describe(session);
    if (duration_text)
        terminal_paragraph(stderr, STYLE_PLAIN, "", "Recording %s, for %s s.", what, duration_text);
    else
        terminal_paragraph(stderr, STYLE_PLAIN, "", "Recording %s. Ctrl-C stops.", what);
    if (!attachment_has_begun(session))
        terminal_paragraph(stderr, STYLE_DIM, "",
                           "It is idle or stuck. The recording begins when its runtime next runs.");
}

static void serve(attachment *session, double seconds) {
    gint64 end = g_get_monotonic_time() + (gint64)(seconds * G_USEC_PER_SEC);
    for (sig_atomic_t switches = 0; !end_wanted;) {
        for (; switches != switches_wanted; switches++)
            attachment_pause_or_resume(session);
        gint64 left_ms = seconds > 0 ? (end - g_get_monotonic_time()) / 1000 : LONGEST_SERVE_MS;
        if (left_ms <= 0 || !attachment_serve(session, (int)MIN(left_ms, LONGEST_SERVE_MS)))
            return;
    }
}

static void explain_silence(pid_t pid) {
    cli_warn("process %d ran none of its runtime's code meanwhile. 'vmscope dump %d' shows what it "
             "is waiting for",
             pid, pid);
}

static int conclude_rotation(pid_t pid, rotation *files) {
    g_auto(outcome) joined = rotation_end(files, conclusion_is_quiet());
    if (!joined.recorded)
        explain_silence(pid);
    return joined.recorded ? 0 : EXIT_BAD_INPUT;
}

static int conclude(pid_t pid, const destination *profile) {
    g_auto(outcome) joined = destination_outcome(profile);
    if (!conclusion_begin(profile, &joined))
        return EXIT_BAD_INPUT;
    if (!joined.recorded)
        explain_silence(pid);
    conclusion_end(profile, &joined, false);
    return joined.recorded ? 0 : EXIT_BAD_INPUT;
}

static char **parse(char **arguments) {
    g_autoptr(GArray) options = g_array_new(TRUE, FALSE, sizeof(GOptionEntry));
    g_array_append_val(options, duration_option);
    for (const GOptionEntry *each = conclusion_options(); each->long_name; each++)
        g_array_append_vals(options, each, 1);
    return cli_parse(arguments,
                     &(cli_syntax){.options = (const GOptionEntry *)options->data,
                                   .more_options = recorder_options_entries(),
                                   .min_operands = 1,
                                   .max_operands = 1,
                                   .epilogue = "Records the process and its workers until Ctrl-C, "
                                               "and leaves them running.\n"
                                               "Send the signal of --signal to vmscope itself."});
}

static int attach(char **arguments) {
    g_auto(GStrv) operands = parse(arguments);
    pid_t pid;
    if (!pid_parse(operands[0], &pid))
        return cli_usage_error("'%s' is not a process id", operands[0]);
    char *rest = NULL;
    double seconds = duration_text ? g_ascii_strtod(duration_text, &rest) : 0;
    if (rest && (*rest || !(seconds > 0 && seconds <= LONGEST_DURATION)))
        return cli_usage_error("duration takes a number of seconds above 0, not '%s'",
                               duration_text);
    if (!conclusion_check_options())
        return EXIT_USAGE;

    g_auto(GStrv) command = candidate_command(pid);
    g_auto(destination) profile = {0};
    rotation *files = NULL;
    take_signals();
    if (!command || !conclusion_prepare(&profile, command, &files))
        return EXIT_BAD_INPUT;
    attachment *session = attachment_begin(pid, &profile);
    if (!session) {
        if (files)
            rotation_cancel(files);
        else
            destination_undo(&profile);
        return EXIT_BAD_INPUT;
    }
    if (!conclusion_is_quiet())
        announce(session);
    if (files)
        rotation_start(files);
    serve(session, seconds);
    attachment_end(session);
    return files ? conclude_rotation(pid, files) : conclude(pid, &profile);
}

const cli_command attach_command = {"attach", "PID [OPTION...]",
                                    "Record a process that is already running", attach};
