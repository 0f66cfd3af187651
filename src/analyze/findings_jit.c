/* Rules about code that an optimiser does badly on. */
#include "analyze/capped.h"
#include "analyze/findings_rule.h"
#include "analyze/instability.h"
#include "analyze/states.h"

static const double COMPILER_SHARE = 0.15;
static const double INTERPRETED_SHARE = 0.1;
static const double UNSTABLE_SHARE = 0.05;
static const double CAUSE_BONUS = 0.3;
enum { MOST_PER_RULE = 3, MANY_EXITS = 10000, MANY_INVALIDATIONS = 1000 };

/* The line and reason with the most events of a kind in `function`, or anywhere for MODEL_NONE. */
static tally_entry top_event(const model *profile, vms_jit_kind kind, uint32_t function) {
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

/* The compile time that the VM reported in events. Some VMs give only a total, and cannot say when
 * they compiled. Compilations that are in no function's time stand under one of the VM's own
 * threads. */
static uint64_t reported_compile_time(const model *profile, bool in_background) {
    uint64_t time = 0;
    for (uint32_t i = 0; i < profile->jit_event_count; i++) {
        const model_jit_event *event = &profile->jit_events[i];
        if (event->kind == VMS_JIT_COMPILED &&
            profile->threads[profile->nodes[event->node].thread].is_service == in_background)
            time += event->time_ns;
    }
    return time;
}

static uint64_t sampled_compile_time(const inquiry *in) {
    for (uint32_t i = 0; i < in->profile->function_count; i++)
        if (in->profile->functions[i].kind == VMS_KIND_PHASE &&
            g_str_equal(in->profile->functions[i].name, "(compile)"))
            return in->busy->function_total[i];
    return 0;
}

/* Compiling on another thread holds the program up only where cores are short, so it is reported
 * only if it is large. */
static void find_background_compiling(inquiry *in, uint64_t running_ns) {
    uint64_t time = reported_compile_time(in->profile, true);
    /* The reported time is wall time, which on a busy machine can exceed all the CPU time that was
     * used. */
    uint64_t cpu_ns = 0;
    for (uint32_t i = 0; i < in->profile->process_count; i++)
        cpu_ns += in->profile->processes[i].cpu_ns;
    uint64_t spare_ns = cpu_ns - MIN(cpu_ns, in->work.running_ns);
    if (!running_ns || time < running_ns / 2 || spare_ns < in->work.running_ns / 2)
        return;
    finding *found = findings_add(
        in, NO_PLACE, fraction_of(time, time + running_ns),
        say(in,
            "The JIT compiler took %s of wall time on threads of its own, while the program "
            "ran for %s.",
            say_time(in, time), say_time(in, running_ns)),
        say(in, "%s A long one pays this only while it warms up.",
            advice_for(in->profile->processes, ADVICE_WARMING_UP)));
    findings_measure(found, time, UNIT_NANOSECONDS);
    found->weight /= 5;
}

void find_compiler_share(inquiry *in) {
    const model *profile = in->profile;
    uint64_t sampled = sampled_compile_time(in);
    /* A total belongs to no call path, and is wall time, so waits for a core are in it. */
    bool is_whole = !filter_chooses_paths(&profile->filter) && !profile->filter.thread;
    uint64_t time = sampled || !is_whole ? sampled : reported_compile_time(profile, false);
    uint64_t running_ns =
        profile->has_states ? states_total(profile).ns[VMS_STATE_RUNNING] : in->work.running_ns;
    double share = fraction_of(time, sampled ? in->busy->sum : running_ns);
    if (share < COMPILER_SHARE) {
        if (is_whole && !filter_has_stretch(&profile->filter))
            find_background_compiling(in, running_ns);
        return;
    }
    const char *what =
        say(in, "The JIT compiler takes %s of %s (%s)%s.", say_share(in, share),
            sampled ? say_busy_time(in) : say_whole(in, "running time"), say_time(in, time),
            sampled ? "" : ", which the functions' times include");
    tally_entry flush = top_event(profile, VMS_JIT_DEOPT_ALL, MODEL_NONE);
    tally_entry abort = top_event(profile, VMS_JIT_ABORT, MODEL_NONE);
    bool starts_over =
        flush.count >=
        (model_runtime(profile->processes)->invalidates_blocks ? MANY_INVALIDATIONS : 2);
    if (starts_over && flush.key.label)
        what = say(in, "%s Compiled code was thrown away %s times: %s.", what,
                   say_count(in, flush.count), flush.key.label);
    if (abort.count > 1 && abort.key.label)
        what = say(in, "%s It gave up most often at %s (%s times): %s.", what,
                   say_place(in, abort.key), say_count(in, abort.count), abort.key.label);
    bool has_reasons = profile->features & VMS_RECORD_JIT;
    const char *long_run =
        !has_reasons ? "In a long one, remove what makes it start over: --record samples,jit "
                       "records the reasons"
        : starts_over || abort.count > 1
            ? "In a long one, remove what makes it start over: --view jit has the reasons"
            : "A long one pays this only while it warms up";
    finding *found = findings_add(
        in, abort.count > 1 ? abort.key : NO_PLACE, share, what,
        say(in, "%s %s.", advice_for(profile->processes, ADVICE_WARMING_UP), long_run));
    findings_measure(found, time, UNIT_NANOSECONDS);
    found->weight *= fraction_of(in->work.running_ns, in->work.ns);
}

/* For each process, whether it has a compiler that the profiler did not hinder. Only there is
 * interpreting a fault. Tiers are known by function and not by process, so they count as evidence
 * only in a profile of one process. */
static bool *find_compilers(const model *profile) {
    bool *compiles = g_new0(bool, profile->process_count + 1);
    for (const model_jit_event *event = profile->jit_events;
         event < profile->jit_events + profile->jit_event_count; event++)
        if (event->kind == VMS_JIT_COMPILED || event->kind == VMS_JIT_ABORT)
            compiles[profile->threads[profile->nodes[event->node].thread].process] = true;
    for (uint32_t i = 0; profile->process_count == 1 && i < profile->tier_count; i++)
        compiles[0] |= profile->tiers[i].execution == EXECUTION_COMPILED;
    for (uint32_t i = 0; i < profile->process_count; i++)
        compiles[i] &= !model_runtime(&profile->processes[i])->hooks_stop_compiler ||
                       !(profile->processes[i].features & (VMS_RECORD_CALLS | VMS_RECORD_TYPES));
    return compiles;
}

static const char *advise_on_interpreting(inquiry *in, const model_process *process) {
    const char *advice = advice_for(process, ADVICE_INTERPRETED);
    if (advice)
        return advice;
    return say(in, "Check that the compiler is on for this function.%s",
               say_if_unrecorded(in, process, VMS_RECORD_JIT,
                                 "--record samples,jit records what stops it."));
}

static void add_interpreted(inquiry *in, const model_process *process, tally_entry top) {
    uint32_t function = top.key.function;
    double part = fraction_of(top.weight, in->busy->function_self[function]);
    uint64_t ns = capped_integer(part * (double)in->stated->function_self[function]);
    uint64_t working_ns = findings_working_ns(in, top.weight);
    const char *what = say(in, "%s stays in the interpreter, where it takes %s.",
                           say_function(in, function), say_stated(in, ns));
    tally_entry abort = top_event(in->profile, VMS_JIT_ABORT, function);
    if (abort.key.label)
        findings_add_time(in, abort.key, ns, working_ns,
                          say(in, "%s The compiler gave up at %s: %s.", what,
                              say_place(in, abort.key), abort.key.label),
                          "Replace that operation with one that compiles, or move it out of the "
                          "hot loop.");
    else
        findings_add_time(in, findings_hottest_line(in->profile, function), ns, working_ns, what,
                          advise_on_interpreting(in, process));
}

/* A process in which the function ran, or NULL if one of them has no compiler. */
static const model_process *compiling_process(const model *profile, const bool *compiles,
                                              uint32_t function) {
    const model_process *process = NULL;
    for (uint32_t n = 0; n < profile->node_count; n++) {
        if (profile->nodes[n].function != function)
            continue;
        process = model_process_of(profile, n);
        if (!compiles[process - profile->processes])
            return NULL;
    }
    return process;
}

void find_stays_interpreted(inquiry *in) {
    const model *profile = in->profile;
    if (profile->filter.hide_library)
        return;
    g_auto(subtotals) interpreted = subtotals_new();
    for (const model_tier *tier = profile->tiers; tier < profile->tiers + profile->tier_count;
         tier++) {
        /* A tier's time is wall time, which may be a wait. */
        double part = fraction_of(tier->self_ns, in->wall->function_self[tier->function]);
        double busy_ns = part * (double)in->busy->function_self[tier->function];
        if (tier->execution == EXECUTION_INTERPRETED && part > 0.5 &&
            profile->functions[tier->function].kind == VMS_KIND_SCRIPT)
            tally_add(&interpreted, (tally_key){.function = tier->function}, 1,
                      capped_integer(busy_ns));
    }
    g_autofree bool *compiles = find_compilers(profile);
    g_autoptr(GArray) ranked = tally_ranked(&interpreted);
    for (guint i = 0; i < MIN(ranked->len, MOST_PER_RULE); i++) {
        tally_entry top = g_array_index(ranked, tally_entry, i);
        if (model_share(in->busy, top.weight) < INTERPRETED_SHARE)
            return;
        const model_process *process = compiling_process(profile, compiles, top.key.function);
        if (process)
            add_interpreted(in, process, top);
    }
}

static bool is_placed(const inquiry *in, tally_key place) {
    return in->profile->functions[place.function].kind != VMS_KIND_PHASE;
}

static void add_deoptimisation(inquiry *in, tally_entry top, const char *what, const char *advice) {
    double share = model_share(&in->profile->metrics[METRIC_DEOPTS], top.count);
    const char *place = is_placed(in, top.key) ? say(in, " at %s", say_place(in, top.key)) : "";
    finding *found =
        findings_add(in, top.key, share,
                     say(in, "%s %s times%s, which is %s of %s%s.", what, say_count(in, top.count),
                         place, say_share(in, share), say_whole(in, "deoptimisations"),
                         top.key.label ? say(in, " (%s)", top.key.label) : ""),
                     advice);
    findings_measure(found, top.count, UNIT_COUNT);
    found->weight /= 5;
}

static const char STABILITY_ADVICE[] = "Keep the types and the branches at that line stable, or "
                                       "give each case a function of its own.";

void find_keeps_deoptimising(inquiry *in) {
    if (in->profile->filter.hide_library)
        return;
    g_autoptr(GArray) ranked = instability_deoptimising(in->profile, in->busy, UNSTABLE_SHARE);
    for (guint i = 0; i < MIN(ranked->len, MOST_PER_RULE); i++) {
        const unstable_function *top = &g_array_index(ranked, unstable_function, i);
        if (!top->starts_over || findings_have(in, in->rule, top->guard.key))
            continue;
        const char *reason = top->guard.key.label;
        uint64_t ns = in->stated->function_total[top->function];
        const char *what =
            say(in,
                "%s keeps deoptimising: it left compiled code %s times, and was compiled %s times "
                "for %s. The most frequent place is %s (%s of them%s%s). With its callees it takes "
                "%s.",
                say_function(in, top->function), say_count(in, top->deoptimisations),
                say_count(in, top->compilations), top->tier, say_place(in, top->guard.key),
                say_count(in, top->guard.count), reason ? ": " : "", reason ? reason : "",
                say_stated(in, ns));
        findings_add_time(in, top->guard.key, ns, findings_working_ns(in, top->heat), what,
                          STABILITY_ADVICE);
    }
}

void find_repeated_deoptimisation(inquiry *in) {
    double seconds = instability_seconds(in->profile);
    tally_entry exits = top_event(in->profile, VMS_JIT_DEOPT_ONE, MODEL_NONE);
    bool is_costly = exits.count && model_runtime(in->profile->processes)->rebuilds_frames;
    /* A count with no place is the sum over all the guards of one kind, and is passed over. */
    if ((double)exits.count >= MANY_EXITS * seconds / (is_costly ? 10 : 1) &&
        is_placed(in, exits.key) && !findings_have(in, "keeps-deoptimising", exits.key))
        add_deoptimisation(in, exits, "A guard in compiled code failed", STABILITY_ADVICE);
    tally_entry flushes = top_event(in->profile, VMS_JIT_DEOPT_ALL, MODEL_NONE);
    if ((double)flushes.count >= MANY_INVALIDATIONS * MAX(1, seconds / 10))
        add_deoptimisation(in, flushes, "Compiled code was thrown away",
                           "Stop changing what compiled code relies on, such as methods and "
                           "constants, once the program has warmed up.");
}

void find_megamorphic_site(inquiry *in) {
    if (in->profile->filter.hide_library)
        return;
    g_autoptr(GPtrArray) sites = instability_megamorphic(in->profile, in->busy, UNSTABLE_SHARE);
    for (guint i = 0; i < MIN(sites->len, MOST_PER_RULE); i++) {
        const model_site *site = sites->pdata[i];
        g_autofree char *types = instability_list_types(site);
        uint64_t ns = in->stated->function_self[site->function];
        finding *found = findings_add_time(
            in, (tally_key){.function = site->function, .line = site->line}, ns,
            findings_working_ns(in, in->busy->function_self[site->function]),
            say(in, "%s takes %s, and its operand '%s' has %s.", say_function(in, site->function),
                say_stated(in, ns), site->operand, types),
            advice_for(in->profile->processes, ADVICE_MANY_TYPES));
        /* A site that stops inlining is likely to be why its function is hot. */
        if (model_runtime(in->profile->processes)->inlines_by_type)
            found->weight += CAUSE_BONUS;
    }
}
