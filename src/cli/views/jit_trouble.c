#include "cli/views/jit_trouble.h"

#include "analyze/instability.h"
#include "cli/views/jit_events.h"

enum { REPEATED_INVALIDATIONS = 3, MOST_OF_A_KIND = 3 };
static const double COSTLY_COMPILING = 0.1;
static const double HOT_SHARE = 0.01;

/* Code that is thrown away again and again is compiled again and again. That outweighs any one
 * function's trouble, so it is said first. */
static void warn_of_flushing(const report *request, double compiling_ns) {
    const model *profile = request->profile;
    double share = share_of(compiling_ns, (double)profile->metrics[METRIC_WALL].sum);
    g_auto(subtotals) reasons = subtotals_new();
    for (uint32_t i = 0; i < profile->jit_event_count; i++) {
        const model_jit_event *event = &profile->jit_events[i];
        /* The time of the VM's own threads is no part of the whole. */
        if (event->kind == VMS_JIT_DEOPT_ALL && event->reason &&
            !profile->threads[profile->nodes[event->node].thread].is_service)
            subtotals_at(&reasons, (subtotal_key){.text = event->reason})->sums[EVENT_COUNT] +=
                (double)event->count;
    }
    subtotals_sort(&reasons, EVENT_COUNT);
    const subtotal *top = subtotals_first(&reasons);
    if (!top || top->sums[EVENT_COUNT] < REPEATED_INVALIDATIONS || share < COSTLY_COMPILING)
        return;
    g_autofree char *times = phrase_count(top->sums[EVENT_COUNT], "time");
    report_say(request,
               "Start here: compiling takes %.0f%% of the time, and its work was thrown away %s: "
               "%s.",
               100 * share, times, top->key.text);
}

static void list_deoptimising(const report *request, const model_metric *heat) {
    const model *profile = request->profile;
    g_autoptr(GArray) functions = instability_deoptimising(profile, heat, HOT_SHARE);
    for (guint i = 0; i < MIN(functions->len, MOST_OF_A_KIND); i++) {
        const unstable_function *each = &g_array_index(functions, unstable_function, i);
        tally_key guard = each->guard.key;
        g_autofree char *place = phrase_short_place(profile, guard.function, guard.line);
        g_autofree char *events =
            phrase_jit_events(profile, VMS_JIT_DEOPT_ONE, (double)each->deoptimisations);
        g_autofree char *compilations = phrase_count((double)each->compilations, "compilation");
        g_autofree char *compiled =
            each->tier ? g_strdup_printf(", and %s for %s", compilations, each->tier) : NULL;
        terminal_paragraph(
            request->out, STYLE_BAD,
            "Keeps deoptimising: ", "%s (%.0f%% of the %s) had %s%s. Most often at %s%s%s.",
            profile->functions[each->function].label, 100 * model_share(heat, each->heat),
            heat->title, events, compiled ? compiled : "",
            *place ? place : profile->functions[guard.function].label, guard.label ? ": " : "",
            guard.label ? guard.label : "");
    }
}

static void list_megamorphic(const report *request, const model_metric *heat) {
    const model *profile = request->profile;
    g_autoptr(GPtrArray) sites = instability_megamorphic(profile, heat, HOT_SHARE);
    for (guint i = 0; i < MIN(sites->len, MOST_OF_A_KIND); i++) {
        const model_site *site = sites->pdata[i];
        g_autofree char *function = phrase_function(profile, site->function, site->line);
        g_autofree char *types = instability_list_types(site);
        terminal_paragraph(request->out, STYLE_BAD,
                           "Megamorphic: ", "%s has %.0f%% of the %s, and its '%s' has %s.",
                           function, 100 * model_share(heat, heat->function_self[site->function]),
                           heat->title, site->operand, types);
    }
}

void jit_print_trouble(const report *request, double compiling_ns) {
    const model_metric *metrics = request->profile->metrics;
    const model_metric *heat = &metrics[metrics[METRIC_CPU].available ? METRIC_CPU : METRIC_WALL];
    warn_of_flushing(request, compiling_ns);
    if (heat->distorted)
        heat = &metrics[METRIC_CALLS];
    list_deoptimising(request, heat);
    list_megamorphic(request, heat);
}
