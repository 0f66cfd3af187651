#include "analyze/instability.h"

#include <math.h>

#include "analyze/capped.h"
#include "read/rows.h"

/* Warming up alone gives a function a few deoptimisations and compilations, so the limits are above
 * that. */
enum { MANY_DEOPTIMISATIONS = 8, MANY_COMPILATIONS = 5 };
enum { DEOPTIMISATIONS_PER_SECOND = 1000, MANY_OBSERVATIONS = 1000 };

double instability_seconds(const model *profile) {
    double cpu_ns = 0;
    for (uint32_t i = 0; i < profile->process_count; i++)
        cpu_ns += (double)profile->processes[i].cpu_ns;
    return MAX(1, cpu_ns / 1e9);
}

bool instability_has_side_exits(const model *profile) {
    for (uint32_t i = 0; i < profile->process_count; i++)
        if (model_runtime(&profile->processes[i])->deoptimises)
            return false;
    return true;
}

static bool is_deoptimisation(const model_jit_event *event) {
    return VMS_JIT_BIT(event->kind) & MODEL_JIT_DEOPTS;
}

/* For each function. Only the counts and the tier are set. */
static unstable_function *count_events(const model *profile) {
    unstable_function *all = g_new0(unstable_function, profile->function_count);
    g_auto(subtotals) by_tier = subtotals_new();
    for (uint32_t i = 0; i < profile->jit_event_count; i++) {
        const model_jit_event *event = &profile->jit_events[i];
        /* Each process compiles for itself. */
        subtotal_key key = {.function = event->function,
                            .kind = model_process_of(profile, event->node)->id,
                            .text = event->tier};
        if (event->kind == VMS_JIT_COMPILED && event->tier)
            subtotals_at(&by_tier, key)->sums[0] += (double)event->count;
        if (!is_deoptimisation(event))
            continue;
        all[event->function].deoptimisations += event->count;
        if (event->cause_function != MODEL_NONE && event->cause_function != event->function)
            all[event->cause_function].deoptimisations += event->count;
    }
    EACH_SUBTOTAL(row, &by_tier) {
        unstable_function *each = &all[row->key.function];
        if (row->sums[0] > (double)each->compilations) {
            each->compilations = capped_integer(row->sums[0]);
            each->tier = row->key.text;
        }
    }
    return all;
}

static void find_guards(const model *profile, unstable_function *each) {
    g_auto(subtotals) guards = subtotals_new();
    g_auto(subtotals) functions = subtotals_new();
    for (uint32_t i = 0; i < profile->jit_event_count; i++) {
        const model_jit_event *event = &profile->jit_events[i];
        if (!is_deoptimisation(event) ||
            (event->function != each->function && event->cause_function != each->function))
            continue;
        tally_key key = {event->function, event->line, event->reason};
        if (event->cause_function != MODEL_NONE)
            key = (tally_key){event->cause_function, event->cause_line, event->reason};
        tally_add(&guards, key, event->count, event->count);
        tally_add(&functions, (tally_key){.function = key.function}, event->count, event->count);
    }
    each->guard = tally_top(&guards);
    each->culprit = tally_top(&functions).key.function;
}

static int hotter_function_first(const void *left, const void *right) {
    return order_of(((const unstable_function *)right)->heat,
                    ((const unstable_function *)left)->heat);
}

GArray *instability_deoptimising(const model *profile, const model_metric *heat,
                                 double least_share) {
    GArray *found = g_array_new(FALSE, FALSE, sizeof(unstable_function));
    g_autofree unstable_function *all = count_events(profile);
    g_autofree bool *is_found = g_new0(bool, profile->function_count);
    double endless = instability_has_side_exits(profile)
                         ? INFINITY
                         : DEOPTIMISATIONS_PER_SECOND * instability_seconds(profile);
    for (uint32_t id = 0; id < profile->function_count; id++) {
        unstable_function *each = &all[id];
        each->starts_over = each->deoptimisations >= MANY_DEOPTIMISATIONS &&
                            each->compilations >= MANY_COMPILATIONS;
        if (!(each->starts_over || (double)each->deoptimisations >= endless) ||
            profile->functions[id].kind != VMS_KIND_SCRIPT ||
            model_share(heat, heat->function_total[id]) < least_share)
            continue;
        each->function = id;
        find_guards(profile, each);
        each->heat = heat->function_self[id] +
                     (each->culprit == id ? 0 : heat->function_self[each->culprit]);
        is_found[id] = model_share(heat, each->heat) >= least_share;
    }
    /* A function that is inlined drags its callers along, and is enough to name. */
    for (uint32_t id = 0; id < profile->function_count; id++) {
        uint32_t culprit = all[id].culprit;
        if (is_found[id] &&
            (culprit == id || !is_found[culprit] || all[culprit].culprit != culprit))
            g_array_append_val(found, all[id]);
    }
    g_array_sort(found, hotter_function_first);
    return found;
}

static int hotter_site_first(const void *left, const void *right, void *context) {
    const uint64_t *heat = context;
    return order_of(heat[(*(const model_site *const *)right)->function],
                    heat[(*(const model_site *const *)left)->function]);
}

static double heat_of_line(const subtotals *lines, const model_site *site) {
    const subtotal *row =
        subtotals_find(lines, (subtotal_key){.function = site->function, .line = site->line});
    return row ? row->sums[0] : 0;
}

static bool gains_from_one_type(const model *profile, uint32_t function) {
    for (uint32_t n = 0; n < profile->node_count; n++)
        if (profile->nodes[n].function == function)
            return !model_runtime(model_process_of(profile, n))->lacks_inline_caches;
    return false;
}

GPtrArray *instability_megamorphic(const model *profile, const model_metric *heat,
                                   double least_share) {
    g_auto(subtotals) lines = subtotals_new();
    for (uint32_t f = 0; profile->site_count && f < profile->frame_count; f++) {
        const model_frame *frame = &profile->frames[f];
        subtotal_key key = {.function = profile->nodes[frame->node].function, .line = frame->line};
        if (frame->line && heat->frame_self[f])
            subtotals_at(&lines, key)->sums[0] += (double)heat->frame_self[f];
    }
    g_autofree const model_site **worst = g_new0(const model_site *, profile->function_count);
    for (const model_site *site = profile->sites; site < profile->sites + profile->site_count;
         site++) {
        const model_site **known = &worst[site->function];
        if (site->state == VMS_SITE_MEGAMORPHIC && site->observations >= MANY_OBSERVATIONS &&
            site->seen_count > 1 &&
            model_share(heat, heat->function_self[site->function]) >= least_share &&
            (!*known || heat_of_line(&lines, site) > heat_of_line(&lines, *known)))
            *known = site;
    }
    GPtrArray *found = g_ptr_array_new();
    for (uint32_t id = 0; id < profile->function_count; id++)
        if (worst[id] && gains_from_one_type(profile, id))
            g_ptr_array_add(found, (void *)worst[id]);
    g_ptr_array_sort_with_data(found, hotter_site_first, heat->function_self);
    return found;
}

char *instability_list_types(const model_site *site) {
    GString *list = g_string_new(NULL);
    g_string_printf(list, "more than %u %s: ", site->seen_count,
                    site->is_target ? "targets" : "types");
    for (uint32_t i = 0; i < site->seen_count; i++)
        g_string_append_printf(list, "%s, ", site->seen[i].name);
    g_string_append(list, "and others");
    return g_string_free(list, FALSE);
}
