#include "cli/input.h"

#include "cli/command.h"
#include "cli/progress.h"

model_filter input_filter;

const GOptionEntry input_filter_options[] = {
    {"focus", 0, 0, G_OPTION_ARG_FILENAME, &input_filter.focus,
     "Keep what ran inside these functions", "PATTERN"},
    {"region", 0, 0, G_OPTION_ARG_FILENAME, &input_filter.region,
     "Keep what ran inside these regions", "PATTERN"},
    {"hide-library", 0, 0, G_OPTION_ARG_NONE, &input_filter.hide_library,
     "Charge library frames to their callers", NULL},
    {"thread", 0, 0, G_OPTION_ARG_FILENAME, &input_filter.thread, "Keep one thread", "ID|NAME"},
    {"process", 0, 0, G_OPTION_ARG_FILENAME, &input_filter.process, "Keep one process",
     "ID|PID|COMMAND"},
    {"census", 0, 0, G_OPTION_ARG_FILENAME, &input_filter.census,
     "Take live objects from this census", "ID|REASON"},
    {0}};

static void show_progress(void *context G_GNUC_UNUSED, double fraction) { progress_set(fraction); }

model_options input_options(void) {
    return (model_options){.filter = input_filter, .progress = show_progress};
}

model *input_load(const char *path) {
    g_autoptr(GError) error = NULL;
    progress_begin("reading");
    model_options options = input_options();
    model *profile = model_load(path, &options, &error);
    if (!profile) {
        cli_fail("%s", error->message);
        return NULL;
    }
    for (uint32_t i = 0; i < profile->warning_count; i++)
        cli_warn("warning: %s", profile->warnings[i]);
    progress_begin("working");
    return profile;
}
