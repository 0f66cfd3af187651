#include "cli/input.h"

#include <stdlib.h>

#include "analyze/idle.h"
#include "analyze/startup.h"
#include "cli/command.h"
#include "cli/duration_option.h"
#include "cli/progress.h"
#include "cli/rotation/recovery.h"
#include "cli/stretch_option.h"
#include "read/streams.h"
#include "symbols/symbols.h"

model_filter input_filter = {.hide_idle = true, .hide_service = true};
char *input_from, *input_to;
static char *state_names, *stage_name;
static gboolean with_idle, without_idle;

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
    {"from", 0, 0, G_OPTION_ARG_FILENAME, &input_from,
     "Keep what ran from then: 1.5s, 03:10, yesterday", "TIME"},
    {"to", 0, 0, G_OPTION_ARG_FILENAME, &input_to, "Keep what ran before this time", "TIME"},
    {"state", 0, 0, G_OPTION_ARG_FILENAME, &state_names,
     "Keep the time in these states, such as running,lock", "LIST"},
    {"stage", 0, 0, G_OPTION_ARG_FILENAME, &stage_name, "Keep imports and loading, or the rest",
     "startup|steady"},
    {"idle", 0, 0, G_OPTION_ARG_NONE, &with_idle,
     "Count idle time and service threads, as SQL does", NULL},
    {"no-idle", 0, 0, G_OPTION_ARG_NONE, &without_idle, "Leave them out, as reports do", NULL},
    {0}};

static bool has_clock_times(void) {
    return stretch_is_clock_time(input_from) || stretch_is_clock_time(input_to);
}

/* Clock times become moments only once the profile's start is known. */
static void parse_stretch(model_filter *filter) {
    stretch_check("--from", input_from);
    stretch_check("--to", input_to);
    filter->from_ns = filter->to_ns = 0;
    if (has_clock_times())
        return;
    if (!duration_option("--from", input_from, &filter->from_ns) ||
        !duration_option("--to", input_to, &filter->to_ns))
        exit(EXIT_USAGE);
    if (input_to && filter->to_ns <= filter->from_ns)
        exit(cli_usage_error("--to %s must be later than %s%s", input_to,
                             input_from ? "--from " : "the start", input_from ? input_from : ""));
}

static uint32_t parse_state(const char *name) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (uint32_t state = 0; state < MODEL_STATE_UNKNOWN; state++) {
        if (g_str_equal(name, model_state_name(state)))
            return 1U << state;
        g_string_append_printf(names, "%s%s", state ? ", " : "", model_state_name(state));
    }
    exit(cli_usage_error("unknown state '%s'; choose from: %s", name, names->str));
}

static uint32_t parse_states(const char *list) {
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    uint32_t states = *names ? 0 : parse_state("");
    for (char **name = names; *name; name++)
        states |= parse_state(g_strstrip(*name));
    return states;
}

static model_stage parse_stage(const char *name) {
    for (model_stage stage = STAGE_STARTUP; stage <= STAGE_STEADY; stage++)
        if (g_str_equal(name, model_stage_name(stage)))
            return stage;
    exit(cli_usage_error("--stage must be startup or steady, not '%s'", name));
}

static void choose_idleness(model_filter *filter) {
    bool is_wanted = with_idle || (filter->states >> VMS_STATE_IDLE) & 1;
    if (is_wanted && without_idle)
        exit(cli_usage_error("--no-idle leaves out what %s asks for",
                             with_idle ? "--idle" : "--state idle"));
    if (is_wanted || without_idle)
        filter->hide_idle = filter->hide_service = without_idle;
    /* Whoever names a service thread wants to see it. */
    filter->hide_service &= !filter->thread;
}

static void show_progress(void *context G_GNUC_UNUSED, double fraction) { progress_set(fraction); }

model_options input_options(void) {
    parse_stretch(&input_filter);
    input_filter.states = state_names ? parse_states(state_names) : 0;
    input_filter.stage = stage_name ? parse_stage(stage_name) : STAGE_ANY;
    choose_idleness(&input_filter);
    return (model_options){.filter = input_filter,
                           .progress = show_progress,
                           .is_idle = idle_is_wait_for_work,
                           .loads_code = startup_loads_code};
}

static bool read_stretch(input_source *source, profile_folder *folder, model_span stretch,
                         GError **error) {
    source->bytes = folder_read(folder, stretch.start_ns, stretch.end_ns, &source->calendar, error);
    if (!source->bytes)
        return false;
    uint64_t origin = source->calendar.origin_ns;
    input_filter.from_ns = MAX(stretch.start_ns, origin) - origin;
    input_filter.to_ns = stretch.end_ns ? stretch.end_ns - origin : 0;
    source->options.filter = input_filter;
    source->options.calendar = &source->calendar;
    return true;
}

bool input_read(input_source *source, const char *path, GError **error) {
    *source = (input_source){.path = path, .options = input_options()};
    recovery_complete_folder(path);
    progress_begin("reading");
    if (!has_clock_times() && !g_file_test(path, G_FILE_TEST_IS_DIR)) {
        source->bytes = profile_bytes(path, error);
        return source->bytes != NULL;
    }
    g_autoptr(profile_folder) folder = folder_open(path, error);
    return folder &&
           read_stretch(source, folder, stretch_resolve(folder, input_from, input_to), error);
}

void input_source_clear(input_source *source) {
    g_clear_pointer(&source->bytes, g_bytes_unref);
    calendar_clear(&source->calendar);
}

static model *load_bytes(const input_source *source, GBytes *bytes, GError **error) {
    return model_load_bytes(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), source->path,
                            &source->options, error);
}

/* Only `run` stores the names of machine code, so a profile that a program saved has none yet. */
static model *load_with_symbols(const input_source *source, GError **error) {
    model *profile = load_bytes(source, source->bytes, error);
    g_autoptr(GBytes) whole =
        profile && profile->lacks_symbols ? symbols_join(source->bytes) : NULL;
    if (!whole || whole == source->bytes)
        return profile;
    model_destroy(profile);
    return load_bytes(source, whole, error);
}

static model *tell_outcome(model *profile, const GError *error) {
    if (!profile) {
        cli_fail("%s", error->message);
        return NULL;
    }
    for (uint32_t i = 0; i < profile->warning_count; i++)
        cli_warn("warning: %s", profile->warnings[i]);
    progress_begin("working");
    return profile;
}

model *input_load(const char *path) {
    g_autoptr(GError) error = NULL;
    g_auto(input_source) source = {0};
    model *profile = input_read(&source, path, &error) ? load_with_symbols(&source, &error) : NULL;
    return tell_outcome(profile, error);
}

model *input_load_stretch(profile_folder *folder, const char *path, model_span stretch) {
    g_autoptr(GError) error = NULL;
    g_auto(input_source) source = {.path = path, .options = input_options()};
    progress_begin("reading");
    model *profile =
        read_stretch(&source, folder, stretch, &error) ? load_with_symbols(&source, &error) : NULL;
    return tell_outcome(profile, error);
}
