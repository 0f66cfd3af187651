#include "cli/views/catalogue.h"

#include <stdlib.h>

#include "cli/views/state_phrases.h"

/* Each row names a `const view NAME_view`. */
// clang-format off
#define VIEWS(ROW) \
    ROW(summary) ROW(findings) \
    ROW(flat) ROW(tree) ROW(callers) ROW(callees) ROW(source) ROW(threads) ROW(timeline) \
    ROW(regions) ROW(tasks) ROW(states) ROW(native) ROW(phases) ROW(locks) ROW(events) \
    ROW(alloc) ROW(live) ROW(growth) ROW(holders) ROW(frees) ROW(gc) \
    ROW(jit) ROW(tiers) ROW(deopts) ROW(types) ROW(counters)
// clang-format on

#define DECLARE(name) extern const view name##_view;
#define ADDRESS(name) &name##_view,
VIEWS(DECLARE)
const view *const views[] = {VIEWS(ADDRESS) NULL};

static void explain_missing(const report *request, const char *subject, vms_features needs) {
    const model *profile = request->profile;
    vms_features supported = 0;
    for (uint32_t i = 0; i < profile->process_count; i++)
        supported |= profile->processes[i].supported;
    vms_features possible = needs & supported & ~profile->features;
    char names[80];
    if (profile->filter.states && (needs & profile->features))
        report_say(request, "Unavailable: --state leaves no %s.", subject);
    else if (possible)
        report_say(request, "This profile has no %s. Record it with: vmscope run --record %s",
                   subject, model_feature_name(possible & -possible));
    else if (needs && supported && !(needs & supported))
        report_say(request, "Unavailable: %s needs --record %s, and %s can record only %s.",
                   subject, model_feature_name(needs & -needs), profile->processes[0].runtime,
                   vms_features_text(supported, names, sizeof names));
    else
        report_say(request, "Unavailable: this profile has no %s.", subject);
}

static void print_caveats(const report *request, vms_features topics) {
    const model *profile = request->profile;
    for (const model_note *note = profile->notes; note < profile->notes + profile->note_count;
         note++) {
        bool is_on_stretch = !note->topic && filter_has_stretch(&profile->filter);
        if (topics != VMS_RECORD_ALL && !(note->topic & topics) && !is_on_stretch)
            continue;
        terminal_paragraph(request->out, note->is_error ? STYLE_BAD : STYLE_DIM,
                           note->is_error ? "Error: " : "Note: ", "%s", note->text);
    }
    for (uint32_t i = 0; i < profile->loss_count; i++) {
        g_autofree char *count = text_count((double)profile->losses[i].count);
        terminal_paragraph(request->out, STYLE_BAD, "Lost: ", "%s %s", count,
                           profile->losses[i].what);
    }
}

static void warn_of_distortion(const view *chosen, const report *request) {
    bool takes_metric = chosen->takes & TAKES_METRIC;
    if (!request->profile->metrics[METRIC_WALL].distorted || !(chosen->shows_times || takes_metric))
        return;
    if (chosen->shows_times || report_metric(request)->distorted || request->metric == METRIC_CALLS)
        terminal_paragraph(request->out, STYLE_BAD, "Distorted: ",
                           "This runtime's call hooks change its times, so counts of calls rank "
                           "the code. For true times, record without calls.");
}

static void say_how_to_count_calls(const view *chosen, const report *request) {
    const model *profile = request->profile;
    bool has_calls_column = chosen->needs_metric || chosen == views[0];
    if (!has_calls_column || (profile->features & VMS_RECORD_CALLS) ||
        (chosen->needs_metric && report_metric(request)->unit != UNIT_NANOSECONDS))
        return;
    for (uint32_t i = 0; i < profile->process_count; i++)
        if (profile->processes[i].supported & VMS_RECORD_CALLS) {
            report_hint(request, "For exact counts of calls, add --record calls.");
            return;
        }
}

/* Prints what was left out as idle, and the filters. The summary prints both in places of its
 * own. */
static void say_what_is_left_out(const view *chosen, const report *request) {
    if (chosen == views[0])
        return;
    bool has_times = chosen->shows_times || (chosen->needs & VMS_RECORD_LOCKS) ||
                     (chosen->needs_metric && report_metric(request)->unit == UNIT_NANOSECONDS);
    g_autofree char *idleness = has_times ? phrase_idleness(request->profile) : NULL;
    if (idleness)
        terminal_paragraph(request->out, STYLE_DIM, "Idle: ", "%s", idleness);
    report_name_filters(request);
}

int view_show(const view *chosen, const report *asked) {
    report adjusted = *asked;
    const report *request = &adjusted;
    if (!asked->metric_is_chosen && report_metric(asked)->distorted &&
        asked->profile->metrics[METRIC_CALLS].available)
        adjusted.metric = METRIC_CALLS;
    vms_features topics = chosen->topics | chosen->needs;
    int status = EXIT_SUCCESS;
    if (chosen->needs && !(chosen->needs & request->profile->features)) {
        g_autofree char *subject = g_strconcat(chosen->name, " data", NULL);
        explain_missing(request, subject, chosen->needs);
    } else if (chosen->needs_metric && !report_metric(request)->available) {
        explain_missing(request, report_metric(request)->title,
                        model_metric_feature(request->metric));
    } else {
        status = chosen->print(request);
        if (status == EXIT_SUCCESS) {
            warn_of_distortion(chosen, request);
            say_how_to_count_calls(chosen, request);
        }
    }
    if (chosen->needs_metric)
        topics |=
            report_metric(request)->unit == UNIT_NANOSECONDS
                ? VMS_RECORD_CALLS | VMS_RECORD_SAMPLES | model_metric_feature(request->metric)
                : model_metric_feature(request->metric);
    if (status == EXIT_SUCCESS) {
        if (chosen->print_more)
            chosen->print_more(request);
        say_what_is_left_out(chosen, request);
        if (chosen->unfiltered)
            report_say_unfiltered(request, chosen->unfiltered, chosen->follows);
        print_caveats(request, topics);
    }
    return status;
}
