#include "cli/launch/recorder_options.h"

#include <string.h>
#include <vmscope/options.h>

#include "cli/command.h"

const recorder_option recorder_options[] = {
    {"record", "LIST", "Any of: calls, samples, alloc, live, gc, jit, types, locks, trace, native",
     ","},
    {"clock", "ticks|exact", "Time by samples, or read the clock at each call", NULL},
    {"only", "PATTERN", "Record only inside functions that match; may repeat", "\n"},
    {"skip", "PATTERN", "Never start recording at these; may repeat", "\n"},
    {"filter-log", "FILE", "Explain each decision of --only and --skip", NULL},
    {"rate", "HZ", "Samples per CPU second (1000)", NULL},
    {"flush", "SECONDS", "How often the file is brought up to date (1)", NULL},
    {"paused", NULL, "Wait for the program, or the signal, to start recording", NULL},
    {"signal", "NAME", "This signal pauses and resumes every process", NULL},
    {"thread", "PATTERN", "Time and sample only threads with a matching name", NULL},
    {"alloc-rate", "BYTES", "Sample allocations, about one in so many bytes", NULL},
    {"census", "SECONDS", "Count live objects this often", NULL},
    {"holders", NULL, "Find the references that hold live objects; records live", NULL},
    {"type-limit", "N", "Observations after which a type site stops (10000)", NULL},
    {"trace-limit", "BYTES", "Stop tracing at this size (1G)", NULL},
    {"trace-ring", "BYTES", "Keep only the last part of the trace, in a ring file", NULL},
    {"interpreter-frames", NULL, "With native: keep the interpreter's own C frames", NULL},
    {"force", NULL, "With attach: record even what leaves the process slower", NULL},
    {"max-nodes", "N", "Call paths per process (4194304)", NULL},
    {"max-depth", "N", "Frames per call path (200000)", NULL},
    {"label", "KEY=VALUE", "Stored in the profile, and sent with it; may repeat", "\n"},
    {"rotate", "SECONDS", NULL, NULL},
    {"rotate-from", "NANOSECONDS", NULL, NULL},
    {"append", NULL, "Add to an existing profile", NULL},
    {0}};

enum { OPTION_COUNT = G_N_ELEMENTS(recorder_options) - 1 };

static struct {
    gboolean is_on;
    char **values;
} given[OPTION_COUNT];

const GOptionEntry *recorder_options_entries(void) {
    static GOptionEntry entries[OPTION_COUNT + 1];
    for (size_t i = 0, count = 0; i < OPTION_COUNT; i++) {
        const recorder_option *option = &recorder_options[i];
        if (!option->help)
            continue;
        entries[count++] = (GOptionEntry){
            .long_name = option->name,
            .arg = option->placeholder ? G_OPTION_ARG_FILENAME_ARRAY : G_OPTION_ARG_NONE,
            .arg_data = option->placeholder ? (void *)&given[i].values : (void *)&given[i].is_on,
            .description = option->help,
            .arg_description = option->placeholder};
    }
    return entries;
}

static size_t index_of(const char *name) {
    size_t i = 0;
    while (strcmp(recorder_options[i].name, name) != 0)
        i++;
    return i;
}

void recorder_option_set(const char *name, const char *value) {
    size_t i = index_of(name);
    g_strfreev(given[i].values);
    given[i].values = g_strdupv((char *[]){(char *)value, NULL});
}

char *recorder_option_value(const char *name) {
    size_t i = index_of(name);
    char **values = given[i].values;
    if (!values)
        return given[i].is_on ? g_strdup("1") : NULL;
    if (recorder_options[i].separator)
        return g_strjoinv(recorder_options[i].separator, values);
    const char *last = values[g_strv_length(values) - 1];
    bool is_file = strcmp(recorder_options[i].placeholder, "FILE") == 0;
    return is_file ? g_canonicalize_filename(last, NULL) : g_strdup(last);
}

bool recorder_options_check(void) {
    vms_options *options = vms_options_new();
    bool valid = true;
    for (const recorder_option *option = recorder_options; valid && option->name; option++) {
        g_autofree char *value = recorder_option_value(option->name);
        valid = !value || vms_options_set(options, option->name, value) == VMS_OK;
    }
    if (!valid)
        cli_usage_error("%s", vms_error());
    vms_options_free(options);
    return valid;
}
