/* Rules about code that an optimiser does badly on. */
#include <string.h>

#include "analyze/findings_rule.h"

static const double INTERPRETED_SHARE = 0.1;
static const double MEGAMORPHIC_SHARE = 0.05;
enum { MOST_PER_RULE = 3, MANY_EXITS = 10000, MANY_INVALIDATIONS = 1000, MANY_OBSERVATIONS = 1000 };

tally_entry findings_top_event(const model *profile, vms_jit_kind kind, uint32_t function) {
    g_auto(subtotals) events = subtotals_new();
    for (uint32_t i = 0; i < profile->jit_event_count; i++) {
        const model_jit_event *event = &profile->jit_events[i];
        if (event->kind != kind || (function != MODEL_NONE && event->function != function &&
                                    event->cause_function != function))
            continue;
        tally_key key = {event->function, event->line, event->reason};
        if (event->cause_function != MODEL_NONE && profile->functions[event->cause_function].file)
            key = (tally_key){event->cause_function, event->cause_line, event->reason};
        tally_add(&events, key, event->count, event->count);
    }
    return tally_top(&events);
}

static bool is_compiled(const model_tier *tier) { return g_str_has_prefix(tier->tier, "jit"); }

/* Interpreting is no fault where there is no compiler. */
static bool has_compiler(const model *profile) {
    for (uint32_t i = 0; i < profile->jit_event_count; i++)
        if (profile->jit_events[i].kind == VMS_JIT_COMPILED ||
            profile->jit_events[i].kind == VMS_JIT_ABORT)
            return true;
    for (uint32_t i = 0; i < profile->tier_count; i++)
        if (is_compiled(&profile->tiers[i]))
            return true;
    return false;
}

static void add_interpreted(inquiry *in, uint32_t function, uint64_t time) {
    double share = model_share(in->wall, time);
    const char *what =
        say(in, "%s stays in the interpreter, where it takes %s of the wall time (%s).",
            in->profile->functions[function].name, say_share(in, share), say_time(in, time));
    tally_entry abort = findings_top_event(in->profile, VMS_JIT_ABORT, function);
    if (abort.key.label)
        findings_add(in, abort.key, share,
                     say(in, "%s The compiler gave up at %s: %s.", what, say_place(in, abort.key),
                         abort.key.label),
                     "Replace that operation with one that compiles, or move it out of the hot "
                     "loop.");
    else
        findings_add(in, findings_hottest_line(in->profile, function), share, what,
                     in->profile->features & VMS_RECORD_JIT
                         ? "The compiler gave no reason. Check that it is on for this function, "
                           "and that its callers compile."
                         : "Add jit to --record to see what stops the compiler.");
}

void find_stays_interpreted(inquiry *in) {
    const model *profile = in->profile;
    if (!has_compiler(profile))
        return;
    g_auto(subtotals) interpreted = subtotals_new();
    g_autofree uint64_t *compiled = g_new0(uint64_t, profile->function_count);
    for (uint32_t i = 0; i < profile->tier_count; i++) {
        const model_tier *tier = &profile->tiers[i];
        if (is_compiled(tier))
            compiled[tier->function] += tier->self_ns;
        else if (strcmp(tier->tier, "interp") == 0 &&
                 profile->functions[tier->function].kind == VMS_KIND_SCRIPT)
            tally_add(&interpreted, (tally_key){.function = tier->function}, 1, tier->self_ns);
    }
    g_autoptr(GArray) ranked = tally_ranked(&interpreted);
    for (guint i = 0, found = 0; i < ranked->len && found < MOST_PER_RULE; i++) {
        tally_entry top = g_array_index(ranked, tally_entry, i);
        if (model_share(in->wall, top.weight) < INTERPRETED_SHARE)
            return;
        uint32_t function = top.key.function;
        bool waits = in->busy->function_self[function] < in->wall->function_self[function] / 20;
        if (top.weight > compiled[function] && !waits) {
            add_interpreted(in, function, top.weight);
            found++;
        }
    }
}

static void add_deoptimisation(inquiry *in, tally_entry top, const char *what, const char *advice) {
    double share = model_share(&in->profile->metrics[METRIC_DEOPTS], top.count);
    bool is_placed = in->profile->functions[top.key.function].kind != VMS_KIND_PHASE;
    const char *place = is_placed ? say(in, " at %s", say_place(in, top.key)) : "";
    findings_add(in, top.key, share,
                 say(in, "%s %s times%s, which is %s of all deoptimisations%s.", what,
                     say_count(in, top.count), place, say_share(in, share),
                     top.key.label ? say(in, " (%s)", top.key.label) : ""),
                 advice);
}

void find_repeated_deoptimisation(inquiry *in) {
    tally_entry exits = findings_top_event(in->profile, VMS_JIT_DEOPT_ONE, MODEL_NONE);
    if (exits.count >= MANY_EXITS)
        add_deoptimisation(in, exits, "A guard in compiled code failed",
                           "Keep the types and the branches at that line stable, or give each "
                           "case a function of its own.");
    tally_entry flushes = findings_top_event(in->profile, VMS_JIT_DEOPT_ALL, MODEL_NONE);
    if (flushes.count >= MANY_INVALIDATIONS)
        add_deoptimisation(in, flushes, "Compiled code was thrown away",
                           "Stop changing what compiled code relies on, such as methods and "
                           "constants, once the program has warmed up.");
}

static void add_megamorphic(inquiry *in, const model_site *site) {
    g_autoptr(GString) seen = g_string_new(NULL);
    for (uint32_t i = 0; i < site->seen_count; i++)
        g_string_append_printf(seen, "%s, ", site->seen[i].name);
    double share = model_share(in->busy, in->busy->function_self[site->function]);
    findings_add(in, (tally_key){.function = site->function, .line = site->line}, share,
                 say(in,
                     "%s takes %s of the %s, and its operand '%s' has more than %d %s: %sand "
                     "others.",
                     in->profile->functions[site->function].name, say_share(in, share),
                     in->busy->title, site->operand, VMS_SITE_WIDTH,
                     site->is_target ? "targets" : "types", seen->str),
                 "Inline caches and compiled code work best with one type. Convert the values "
                 "before they get here, or split the function by type.");
}

void find_megamorphic_site(inquiry *in) {
    const model *profile = in->profile;
    g_auto(subtotals) hot = subtotals_new();
    g_autofree const model_site **first = g_new0(const model_site *, profile->function_count);
    for (uint32_t i = 0; i < profile->site_count; i++) {
        const model_site *site = &profile->sites[i];
        if (site->state != VMS_SITE_MEGAMORPHIC || site->observations < MANY_OBSERVATIONS ||
            first[site->function])
            continue;
        first[site->function] = site;
        tally_add(&hot, (tally_key){.function = site->function}, 1,
                  in->busy->function_self[site->function]);
    }
    g_autoptr(GArray) ranked = tally_ranked(&hot);
    for (guint i = 0; i < MIN(ranked->len, MOST_PER_RULE); i++) {
        tally_entry top = g_array_index(ranked, tally_entry, i);
        if (model_share(in->busy, top.weight) < MEGAMORPHIC_SHARE)
            return;
        add_megamorphic(in, first[top.key.function]);
    }
}
