#include "record/tree/filter.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/shared.h"
#include "format/filter_log.h"
#include "format/pattern.h"
#include "os/errno_guard.h"
#include "os/pages.h"
#include "record/names/names.h"

vms_status vms__filter_open(vms__filter *filter, const vms_options *options, bool shares_log) {
    const char *log = options->texts[VMS__FILTER_LOG];
    /* The command has looked at a log that it shares, which may since have gained half a line. */
    if (log && !shares_log && !vms__may_be_filter_log(log))
        return vms__fail(VMS_INVALID, "%s is not a filter log, so it was not replaced", log);
    int flags = O_WRONLY | O_APPEND | O_CREAT | (shares_log ? 0 : O_TRUNC);
    int error = log ? vms__file_open(&filter->log, log, flags) : 0;
    if (error)
        return vms__fail(VMS_IO_ERROR, "cannot write %s: %s", log, strerror(error));
    if (!options->texts[VMS__ONLY] && !options->texts[VMS__SKIP] && !options->filter.static_rule &&
        !options->filter.dynamic_rule)
        return VMS_OK;
    filter->options = options;
    filter->matches = vms__pages_map(VMS__MAX_NAMES * sizeof *filter->matches);
    filter->verdicts = vms__pages_map(VMS__MAX_NAMES);
    return filter->matches && filter->verdicts ? VMS_OK : vms__fail(VMS_NO_MEMORY, "out of memory");
}

void vms__filter_free(vms__filter *filter) {
    vms__pages_unmap(filter->matches, VMS__MAX_NAMES * sizeof *filter->matches);
    vms__pages_unmap(filter->verdicts, VMS__MAX_NAMES);
    vms__file_close(&filter->log);
}

/* Threads log at the same time, so a descriptor that the program closed is not opened again. */
static void log_decision(vms__filter *filter, vms_fn fn, const char *decision, const char *reason) {
    if (!filter->log.path || !vms__file_is_ours(&filter->log))
        return;
    vms_fn_info info = vms_fn_get(fn);
    char line[1024];
    snprintf(line, sizeof line, "%.400s (%.400s:%u): %s: %s\n", info.name ? info.name : "?",
             info.file ? info.file : "?", info.line, decision, reason);
    vms__file_write_line(&filter->log, line);
}

static bool any_pattern_matches(const char *lines, const vms_fn_info *info) {
    while (lines && *lines) {
        char pattern[4200];
        size_t size = strcspn(lines, "\n");
        snprintf(pattern, sizeof pattern, "%.*s", (int)size, lines);
        if (vms__function_matches(pattern, info->name, info->file, info->line))
            return true;
        lines += size + (lines[size] == '\n');
    }
    return false;
}

/* A function may be named late or renamed, so a result holds only until its name changes. */
static bool patterns_allow(vms__filter *filter, vms_fn fn) {
    uint32_t stamp = vms__fn_revision(fn) << 2 | 2;
    uint32_t known = VMS__PEEK(filter->matches[fn]);
    if ((known & ~1U) == stamp)
        return known & 1;
    vms_fn_info info = vms_fn_get(fn);
    const char *only = filter->options->texts[VMS__ONLY];
    bool skipped = any_pattern_matches(filter->options->texts[VMS__SKIP], &info);
    bool allowed = !skipped && (!only || any_pattern_matches(only, &info));
    VMS__POKE(filter->matches[fn], stamp | allowed);
    if (!allowed && (known & 3) != 2)
        log_decision(filter, fn, "never", skipped ? "it matches skip" : "it does not match only");
    return allowed;
}

static vms_verdict static_verdict(vms__filter *filter, vms_fn fn) {
    static const char *const words[] = {"never", "always", "ask each time, default yes",
                                        "ask each time, default no", "undecided"};
    uint8_t known = VMS__PEEK(filter->verdicts[fn]);
    if (known)
        return (vms_verdict)(known - 1);
    const vms_filter *rules = &filter->options->filter;
    vms_verdict verdict = rules->static_rule    ? rules->static_rule(rules->context, fn)
                          : rules->dynamic_rule ? VMS_FILTER_ASK_YES
                                                : VMS_FILTER_ALWAYS;
    if ((unsigned)verdict >= VMS_FILTER_UNDECIDED)
        verdict = VMS_FILTER_UNDECIDED;
    else
        VMS__POKE(filter->verdicts[fn], (uint8_t)(verdict + 1));
    log_decision(filter, fn, words[verdict],
                 rules->static_rule ? "the static rule says so" : "no pattern keeps it out");
    return verdict;
}

bool vms__filter_accepts(vms__filter *filter, vms_thread *thread, vms_fn fn) {
    VMS__KEEP_ERRNO;
    if (fn >= VMS__MAX_NAMES || !patterns_allow(filter, fn))
        return false;
    vms_verdict verdict = static_verdict(filter, fn);
    if (verdict != VMS_FILTER_ASK_YES && verdict != VMS_FILTER_ASK_NO)
        return verdict != VMS_FILTER_NEVER;
    const vms_filter *rules = &filter->options->filter;
    vms_answer answer = thread && rules->dynamic_rule
                            ? rules->dynamic_rule(rules->context, thread, fn)
                            : VMS_NO_ANSWER;
    bool accepted = answer == VMS_NO_ANSWER ? verdict == VMS_FILTER_ASK_YES : answer == VMS_YES;
    log_decision(filter, fn, accepted ? "recorded" : "not recorded",
                 answer == VMS_NO_ANSWER ? "no answer, so the default"
                                         : "the dynamic rule says so");
    return accepted;
}
