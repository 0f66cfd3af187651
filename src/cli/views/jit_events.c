#include "cli/views/jit_events.h"

#include "analyze/instability.h"

static const char *const nouns[] = {[VMS_JIT_OSR] = "on-stack replacement",
                                    [VMS_JIT_DEOPT_ONE] = "exit",
                                    [VMS_JIT_DEOPT_ALL] = "invalidation",
                                    [VMS_JIT_ABORT] = "abort",
                                    [VMS_JIT_TRAP] = "trap",
                                    [VMS_JIT_COMPILED] = "compilation",
                                    [VMS_JIT_BLACKLISTED] = "blacklisting",
                                    [VMS_JIT_SPECIALISED] = "specialised instruction",
                                    [VMS_JIT_GENERIC] = "generic instruction"};

subtotals jit_events_by_place(const model *profile) {
    subtotals places = subtotals_new();
    for (uint32_t i = 0; i < profile->jit_event_count; i++) {
        const model_jit_event *event = &profile->jit_events[i];
        subtotal *row = subtotals_at(
            &places, (subtotal_key){event->function, event->line, event->kind, event->reason,
                                    event->cause_function, event->cause_line});
        row->sums[EVENT_COUNT] += (double)event->count;
        row->sums[EVENT_TIME] += (double)event->time_ns;
    }
    subtotals_sort(&places, EVENT_COUNT);
    return places;
}

static const char *noun_of(const model *profile, vms_jit_kind kind) {
    return kind == VMS_JIT_DEOPT_ONE && !instability_has_side_exits(profile) ? "deoptimisation"
                                                                             : nouns[kind];
}

char *phrase_jit_events(const model *profile, vms_jit_kind kind, double count) {
    return phrase_count(count, noun_of(profile, kind));
}

/* What to call a kind of event that the runtime cannot see. The usual words would mislead a JVM's
 * users, to whom a trap is a deoptimisation, and an on-stack replacement a compilation. */
static const char *unseen_noun(const model *profile, vms_jit_kind kind) {
    return kind == VMS_JIT_OSR    ? "on-stack transfer"
           : kind == VMS_JIT_TRAP ? "slow path"
                                  : noun_of(profile, kind);
}

void report_unseen_jit_events(const report *request, uint32_t kinds) {
    g_autoptr(GString) list = g_string_new(NULL);
    for (vms_jit_kind kind = 0; kind <= VMS_JIT_GENERIC; kind++)
        if (kinds & request->profile->unseen_jit & VMS_JIT_BIT(kind))
            g_string_append_printf(list, "%s%ss", list->len ? ", " : "",
                                   unseen_noun(request->profile, kind));
    if (list->len)
        report_hint(request, "Not available from this runtime: %s.", list->str);
}

char *phrase_all_jit_events(const model *profile) {
    g_auto(subtotals) kinds = subtotals_new();
    for (uint32_t i = 0; i < profile->jit_event_count; i++)
        subtotals_at(&kinds, (subtotal_key){.kind = profile->jit_events[i].kind})
            ->sums[EVENT_COUNT] += (double)profile->jit_events[i].count;
    subtotals_sort(&kinds, EVENT_COUNT);
    GString *list = g_string_new(NULL);
    EACH_SUBTOTAL(row, &kinds) {
        g_autofree char *events = phrase_jit_events(profile, row->key.kind, row->sums[EVENT_COUNT]);
        g_string_append_printf(list, "%s%s", list->len ? ", " : "", events);
    }
    return g_string_free(list, list->len == 0);
}

char *phrase_cause(const model *profile, const subtotal *row) {
    const subtotal_key *key = &row->key;
    bool elsewhere = key->cause_function != MODEL_NONE &&
                     (key->cause_function != key->function || key->cause_line != key->line);
    return elsewhere ? phrase_function(profile, key->cause_function, key->cause_line) : NULL;
}
