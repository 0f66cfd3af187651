#include "cli/launch/conclusion.h"

#include <errno.h>
#include <string.h>

#include "cli/command.h"
#include "cli/html.h"
#include "cli/input.h"
#include "cli/launch/recorder_options.h"
#include "cli/output.h"
#include "cli/views/catalogue.h"
#include "format/filter_log.h"
#include "push/push.h"
#include "symbols/symbols.h"

static char *output_name, *html_name;
static gboolean quiet, no_source;

static const GOptionEntry own_options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output_name,
     "The profile (vmscope.vms), or with --rotate a folder", "FILE"},
    {"html", 0, 0, G_OPTION_ARG_FILENAME, &html_name, "Also write the HTML report", "FILE"},
    {"no-source", 0, 0, G_OPTION_ARG_NONE, &no_source, "Leave source code out of it", NULL},
    {"quiet", 'q', 0, G_OPTION_ARG_NONE, &quiet, "Print no summary", NULL},
    {"rotate", 0, 0, G_OPTION_ARG_FILENAME, &rotation_options.seconds,
     "Start a new profile this often", "SECONDS"},
    {"keep", 0, 0, G_OPTION_ARG_FILENAME, &rotation_options.keep,
     "Delete this run's profiles beyond the newest N", "N"},
    {0}};

const GOptionEntry *conclusion_options(void) {
    static GArray *all;
    all = g_array_new(TRUE, FALSE, sizeof(GOptionEntry));
    g_array_append_vals(all, own_options, G_N_ELEMENTS(own_options) - 1);
    for (const GOptionEntry *each = push_options; each->long_name; each++)
        g_array_append_vals(all, each, 1);
    return (const GOptionEntry *)all->data;
}

bool conclusion_is_quiet(void) { return quiet; }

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

bool conclusion_check_options(void) {
    g_autofree char *labels = recorder_option_value("label");
    if (!rotation_check_options() || !recorder_options_check() || !push_check(labels))
        return false;
    if (rotation_options.seconds && html_name) {
        cli_usage_error("--html does not go with --rotate; use 'vmscope html FOLDER' at any time");
        return false;
    }
    return true;
}

bool conclusion_prepare(destination *profile, char *const *command, rotation **files) {
    if (rotation_options.seconds)
        return can_write_filter_log() &&
               (*files = rotation_open(profile, output_name ? output_name : "vmscope-profiles",
                                       command));
    g_autofree char *append = recorder_option_value("append");
    if (!destination_open(profile, output_name ? output_name : "vmscope.vms", command, append))
        return false;
    if (can_write_filter_log() && (!html_name || can_write_page(command, profile)))
        return true;
    destination_undo(profile);
    return false;
}

bool conclusion_begin(const destination *profile, const outcome *joined) {
    if (joined->file_is_gone) {
        cli_warn("%s was removed or replaced while the command ran", profile->name);
        tell_of_previous(profile);
        return false;
    }
    bool in_summary = joined->recorded && !quiet;
    for (guint i = 0; !in_summary && i < joined->errors->len; i++)
        cli_warn("%s", (const char *)joined->errors->pdata[i]);
    return true;
}

void conclusion_end(const destination *profile, const outcome *joined, bool still_running) {
    if (!joined->recorded && !still_running) {
        bool existed = profile->found.st_mode;
        if (destination_undo(profile))
            cli_warn("nothing was recorded, so %s %s", profile->name,
                     existed ? "is as it was" : "was not written");
        return;
    }
    bool is_whole = still_running || !joined->is_cut_short;
    if (!is_whole)
        cli_warn("%s is cut short, as when the disk is full", profile->name);
    if (joined->recorded && is_whole)
        destination_drop_previous(profile);
    else
        tell_of_previous(profile);
    if ((joined->recorded & VMS_RECORD_NATIVE) && is_whole && !symbols_store(profile->path))
        cli_warn("cannot add the names of native code to %s: %s", profile->name, g_strerror(errno));
    if (joined->recorded && (html_name || !quiet))
        present(profile, joined);
}
