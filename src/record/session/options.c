#include "record/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/support.h"
#include "os/clock.h"
#include "os/errno_guard.h"
#include "record/session/labels.h"
#include "record/session/option_values.h"

typedef struct option_row {
    const char *name;
    size_t place;                                     /* An offset, or an index into `texts`. */
    bool (*parse)(const char *text, uint64_t *value); /* NULL for text. */
    uint64_t least;
    uint64_t most;
    const char *expected;
} option_row;

#define OPTION_AT(field) offsetof(vms_options, field)
#define OPTION_QUOTED(words) #words
#define OPTION_TEXT_OF(macro) OPTION_QUOTED(macro)
#define OPTION_DAY (UINT64_C(86400) * VMS__SECOND)
#define OPTION_TERABYTE (UINT64_C(1) << 40)

static const option_row option_rows[] = {
    {"output", VMS__OUTPUT, NULL, 0, 0, "a path"},
    {"only", VMS__ONLY, NULL, 0, 0, "a pattern"},
    {"skip", VMS__SKIP, NULL, 0, 0, "a pattern"},
    {"filter-log", VMS__FILTER_LOG, NULL, 0, 0, "a path"},
    {"thread", VMS__THREAD_PATTERN, NULL, 0, 0, "a pattern"},
    {"label", VMS__LABELS, NULL, 0, 0, "KEY=VALUE"},
    {"append", OPTION_AT(append), vms__parse_switch, 0, 1, "0 or 1"},
    {"record", OPTION_AT(features), vms__parse_features, 1, VMS_RECORD_ALL,
     "a list of calls, samples, alloc, live, gc, jit, types, locks, native and trace"},
    {"clock", OPTION_AT(exact_clock), vms__parse_clock, 0, 1, "ticks or exact"},
    {"rate", OPTION_AT(rate), vms__parse_count, 1, VMS__HIGHEST_RATE,
     "a whole number from 1 to " OPTION_TEXT_OF(VMS__HIGHEST_RATE)},
    {"flush", OPTION_AT(flush_ns), vms__parse_seconds, VMS__MILLISECOND, OPTION_DAY,
     "seconds, from 0.001 to 86400"},
    {"rotate", OPTION_AT(rotate_ns), vms__parse_seconds, VMS__SECOND, OPTION_DAY,
     "seconds, from 1 to 86400"},
    {"rotate-from", OPTION_AT(rotate_from_ns), vms__parse_count, 0, UINT64_MAX, "nanoseconds"},
    {"paused", OPTION_AT(paused), vms__parse_switch, 0, 1, "0 or 1"},
    {"signal", OPTION_AT(signal), vms__parse_signal, 1, 64,
     "USR1, USR2, HUP, INT, QUIT, TERM, ALRM, WINCH or PWR"},
    {"alloc-rate", OPTION_AT(alloc_rate), vms__parse_bytes, 0, 1 << 30,
     "a number of bytes up to 1G, such as 512K"},
    {"census", OPTION_AT(census_ns), vms__parse_seconds, 0, OPTION_DAY, "seconds, up to 86400"},
    {"holders", OPTION_AT(holders), vms__parse_switch, 0, 1, "0 or 1"},
    {"type-limit", OPTION_AT(type_limit), vms__parse_count, 1, UINT32_MAX,
     "a whole number from 1 to 4294967295"},
    {"trace-limit", OPTION_AT(trace_limit), vms__parse_bytes, 1 << 10, OPTION_TERABYTE,
     "a number of bytes from 1K to 1024G"},
    {"trace-ring", OPTION_AT(trace_ring), vms__parse_bytes, 64 << 10, OPTION_TERABYTE,
     "a number of bytes from 64K to 1024G"},
    {"interpreter-frames", OPTION_AT(interpreter_frames), vms__parse_switch, 0, 1, "0 or 1"},
    {"force", OPTION_AT(force), vms__parse_switch, 0, 1, "0 or 1"},
    {"max-nodes", OPTION_AT(max_nodes), vms__parse_count, 1, 1 << 30,
     "a whole number from 1 to 1073741824"},
    {"max-depth", OPTION_AT(max_depth), vms__parse_count, 1, 1 << 22,
     "a whole number from 1 to 4194304"},
    {NULL, 0, NULL, 0, 0, NULL}};

vms_options *vms__options_copy(const vms_options *options) {
    VMS__KEEP_ERRNO;
    vms_options *copy = malloc(sizeof *copy);
    if (!copy)
        return NULL;
    *copy = *options;
    bool whole = true;
    for (size_t i = 0; i < VMS__TEXT_OPTIONS; i++)
        if (options->texts[i])
            whole &= (copy->texts[i] = strdup(options->texts[i])) != NULL;
    if (whole)
        return copy;
    vms_options_free(copy);
    return NULL;
}

vms_options *vms_options_new(void) {
    return vms__options_copy(&(vms_options){.alloc_rate = VMS_UNKNOWN,
                                            .type_limit = 10000,
                                            .trace_limit = 1 << 30,
                                            .max_nodes = 1 << 22,
                                            .max_depth = 200000});
}

uint64_t vms__flush_ns(const vms_options *options) {
    return options->flush_ns ? options->flush_ns : VMS__SECOND;
}

void vms_options_free(vms_options *options) {
    for (size_t i = 0; options && i < VMS__TEXT_OPTIONS; i++)
        free(options->texts[i]);
    free(options);
}

static bool option_is_named(const option_row *row, const char *name) {
    const char *own = row->name;
    for (; *own && (*own == *name || (*own == '-' && *name == '_')); own++)
        name++;
    return !*own && !*name;
}

static vms_status set_option_text(char **field, const char *value, bool repeats) {
    const char *kept = repeats && *field ? *field : "";
    size_t size = strlen(kept) + strlen(value) + 2;
    char *text = malloc(size);
    if (!text)
        return vms__fail(VMS_NO_MEMORY, "out of memory");
    snprintf(text, size, "%s%s%s", kept, kept[0] ? "\n" : "", value);
    free(*field);
    *field = text;
    return VMS_OK;
}

vms_status vms_options_set(vms_options *options, const char *name, const char *value) {
    VMS__KEEP_ERRNO;
    if (!options)
        return vms__fail(VMS_NO_MEMORY, "out of memory");
    if (!name || !value)
        return vms__fail(VMS_INVALID, "an option needs a name and a value");
    const option_row *row = option_rows;
    while (row->name && !option_is_named(row, name))
        row++;
    if (!row->name)
        return vms__fail(VMS_INVALID, "unknown option '%s'", name);
    if (row->place == VMS__LABELS && !row->parse && !vms__labels_are_valid(value))
        return vms__fail(VMS_INVALID,
                         "label takes KEY=VALUE, with a KEY of letters, digits, dots and "
                         "underscores that starts with a letter or an underscore, not '%s'",
                         value);
    if (!row->parse && value[0])
        return set_option_text(&options->texts[row->place], value,
                               row->place == VMS__ONLY || row->place == VMS__SKIP ||
                                   row->place == VMS__LABELS);
    uint64_t number;
    if (!row->parse || !row->parse(value, &number) || number < row->least || number > row->most)
        return vms__fail(VMS_INVALID, "%s takes %s, not '%s'", row->name, row->expected, value);
    memcpy((char *)options + row->place, &number, sizeof number);
    return VMS_OK;
}

void vms_options_set_filter(vms_options *options, const vms_filter *filter) {
    if (options && filter)
        vms__copy_sized(&options->filter, sizeof options->filter, filter);
}

vms_status vms__options_from_environment(vms_options *options) {
    for (const option_row *row = option_rows; row->name; row++) {
        char variable[32];
        snprintf(variable, sizeof variable, "VMSCOPE_%s", row->name);
        /* toupper would follow the program's locale, and Turkish has its own capital i. */
        for (char *at = variable; *at; at++)
            *at = (char)(*at == '-' ? '_' : *at >= 'a' ? *at - 'a' + 'A' : *at);
        const char *value = getenv(variable);
        vms_status status = value ? vms_options_set(options, row->name, value) : VMS_OK;
        if (status != VMS_OK)
            return status;
    }
    return VMS_OK;
}

static bool asks_for_alloc_rate(const vms_options *options) {
    return options->alloc_rate && options->alloc_rate != VMS_UNKNOWN;
}

static vms_features default_features(const vms_options *options, const vms_host *host) {
    vms_features implied = (options->exact_clock ? VMS_RECORD_CALLS : 0) |
                           (asks_for_alloc_rate(options) ? VMS_RECORD_ALLOC : 0) |
                           (options->census_ns ? VMS_RECORD_LIVE : 0) |
                           (options->interpreter_frames ? VMS_RECORD_NATIVE : 0) |
                           (options->trace_ring ? VMS_RECORD_TRACE : 0);
    return (host->defaults & host->supported) | implied;
}

vms_features vms__options_features(const vms_options *options, const vms_host *host,
                                   vms_features *missing) {
    const vms_features sources = VMS_RECORD_CALLS | VMS_RECORD_SAMPLES;
    vms_features features =
        options->features ? (vms_features)options->features : default_features(options, host);
    features |= options->holders ? VMS_RECORD_LIVE : 0;
    *missing = features & ~host->supported;
    features &= host->supported;
    if (features & VMS_RECORD_LIVE)
        features |= VMS_RECORD_ALLOC;
    if (features & VMS_RECORD_NATIVE)
        features |= VMS_RECORD_SAMPLES & host->supported;
    if (features & VMS_RECORD_TRACE)
        features |= VMS_RECORD_CALLS & host->supported;
    /* Whoever samples allocations wants a cheap run, so samples come first for them. */
    const vms_features preferred[] = {asks_for_alloc_rate(options) ? VMS_RECORD_SAMPLES : 0,
                                      host->defaults & sources, VMS_RECORD_CALLS,
                                      VMS_RECORD_SAMPLES};
    for (size_t i = 0; i < sizeof preferred / sizeof *preferred && !(features & sources); i++)
        features |= preferred[i] & host->supported;
    return features;
}
