/* Rules about code that an optimiser does badly on. */
#include "analyze/findings_rule.h"
#include "analyze/states.h"

static const double COMPILER_SHARE = 0.15;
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

/* Some VMs give a total, and cannot say when they compiled. */
static uint64_t reported_compile_time(const model *profile) {
    uint64_t time = 0;
    for (uint32_t i = 0; i < profile->jit_event_count; i++)
        if (profile->jit_events[i].kind == VMS_JIT_COMPILED)
            time += profile->jit_events[i].time_ns;
    return time;
}

static uint64_t sampled_compile_time(const inquiry *in) {
    for (uint32_t i = 0; i < in->profile->function_count; i++)
        if (in->profile->functions[i].kind == VMS_KIND_PHASE &&
            g_str_equal(in->profile->functions[i].name, "(compile)"))
            return in->busy->function_total[i];
    return 0;
}

void find_compiler_share(inquiry *in) {
    const model *profile = in->profile;
    uint64_t sampled = sampled_compile_time(in);
    /* A total belongs to no call path, and is wall time, so waits for a core are in it. */
    bool is_whole = !filter_chooses_paths(&profile->filter) && !profile->filter.thread;
    uint64_t time = sampled || !is_whole ? sampled : reported_compile_time(profile);
    uint64_t running_ns =
        profile->has_states ? states_total(profile).ns[VMS_STATE_RUNNING] : in->work.running_ns;
    double share = fraction_of(time, sampled ? in->busy->sum : running_ns);
    if (share < COMPILER_SHARE)
        return;
    const char *what =
        say(in, "The JIT compiler takes %s of %s (%s)%s.", say_share(in, share),
            sampled ? say_busy_time(in) : say_whole(in, "running time"), say_time(in, time),
            sampled ? "" : ", which the functions' times include");
    tally_entry flush = findings_top_event(profile, VMS_JIT_DEOPT_ALL, MODEL_NONE);
    tally_entry abort = findings_top_event(profile, VMS_JIT_ABORT, MODEL_NONE);
    /* Ruby counts small blocks of code, and drops some in any program that still loads. */
    bool starts_over =
        flush.count >= (profile->processes->family == RUNTIME_RUBY ? MANY_INVALIDATIONS : 2);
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
    finding *found =
        findings_add(in, abort.count > 1 ? abort.key : NO_PLACE, share, what,
                     say(in, "A short run may be faster with the JIT off. %s.", long_run));
    findings_measure(found, time, UNIT_NANOSECONDS);
    found->weight *= fraction_of(in->work.running_ns, in->work.ns);
}

/* For each process, whether it has a compiler that the profiler left alone. Interpreting is no
 * fault elsewhere. Tiers are known only by function, so alone they speak for a single process. */
static bool *find_compilers(const model *profile) {
    bool *compiles = g_new0(bool, profile->process_count + 1);
    for (const model_jit_event *event = profile->jit_events;
         event < profile->jit_events + profile->jit_event_count; event++)
        if (event->kind == VMS_JIT_COMPILED || event->kind == VMS_JIT_ABORT)
            compiles[profile->threads[profile->nodes[event->node].thread].process] = true;
    for (uint32_t i = 0; profile->process_count == 1 && i < profile->tier_count; i++)
        compiles[0] |= profile->tiers[i].execution == EXECUTION_COMPILED;
    for (uint32_t i = 0; i < profile->process_count; i++)
        compiles[i] &= profile->processes[i].family == RUNTIME_OTHER ||
                       !(profile->processes[i].features & (VMS_RECORD_CALLS | VMS_RECORD_TYPES));
    return compiles;
}

static const char *advise_on_interpreting(inquiry *in, const model_process *process) {
    if (process->family == RUNTIME_RUBY)
        return "Ruby compiles a method once it has been called often, and not in the middle of a "
               "loop. Move the body of a long loop into a method of its own.";
    return say(in, "Check that the compiler is on for this function.%s",
               say_if_unrecorded(in, process, VMS_RECORD_JIT,
                                 "--record samples,jit records what stops it."));
}

static void add_interpreted(inquiry *in, const model_process *process, tally_entry top) {
    uint32_t function = top.key.function;
    double part = fraction_of(top.weight, in->busy->function_self[function]);
    uint64_t ns = (uint64_t)MIN(part * (double)in->stated->function_self[function], 0x1p63);
    uint64_t working_ns = findings_working_ns(in, top.weight);
    const char *what = say(in, "%s stays in the interpreter, where it takes %s.",
                           say_function(in, function), say_stated(in, ns));
    tally_entry abort = findings_top_event(in->profile, VMS_JIT_ABORT, function);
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
                      (uint64_t)MIN(busy_ns, 0x1p63));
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

void find_repeated_deoptimisation(inquiry *in) {
    /* Any count is reached in the end, so a long run needs that many in each second of CPU time. */
    double cpu_ns = 0;
    for (uint32_t i = 0; i < in->profile->process_count; i++)
        cpu_ns += (double)in->profile->processes[i].cpu_ns;
    double seconds = MAX(1, cpu_ns / 1e9);
    tally_entry exits = findings_top_event(in->profile, VMS_JIT_DEOPT_ONE, MODEL_NONE);
    /* A count with no place is the sum over all the guards of one kind. */
    if ((double)exits.count >= MANY_EXITS * seconds && is_placed(in, exits.key))
        add_deoptimisation(in, exits, "A guard in compiled code failed",
                           "Keep the types and the branches at that line stable, or give each "
                           "case a function of its own.");
    tally_entry flushes = findings_top_event(in->profile, VMS_JIT_DEOPT_ALL, MODEL_NONE);
    if ((double)flushes.count >= MANY_INVALIDATIONS * MAX(1, seconds / 10))
        add_deoptimisation(in, flushes, "Compiled code was thrown away",
                           "Stop changing what compiled code relies on, such as methods and "
                           "constants, once the program has warmed up.");
}

static void add_megamorphic(inquiry *in, const model_site *site) {
    g_autoptr(GString) seen = g_string_new(NULL);
    for (uint32_t i = 0; i < site->seen_count; i++)
        g_string_append_printf(seen, "%s, ", site->seen[i].name);
    uint64_t ns = in->stated->function_self[site->function];
    findings_add_time(in, (tally_key){.function = site->function, .line = site->line}, ns,
                      findings_working_ns(in, in->busy->function_self[site->function]),
                      say(in,
                          "%s takes %s, and its operand '%s' has more than %d %s: %sand others.",
                          say_function(in, site->function), say_stated(in, ns), site->operand,
                          VMS_SITE_WIDTH, site->is_target ? "targets" : "types", seen->str),
                      "Inline caches and compiled code work best with one type. Convert the values "
                      "before they get here, or split the function by type.");
}

/* Lua's interpreter has no cache that a type could miss. */
static bool gains_from_one_type(const model *profile, uint32_t function) {
    for (uint32_t n = 0; n < profile->node_count; n++)
        if (profile->nodes[n].function == function)
            return model_process_of(profile, n)->family != RUNTIME_LUA;
    return false;
}

void find_megamorphic_site(inquiry *in) {
    const model *profile = in->profile;
    if (profile->filter.hide_library)
        return;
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
        if (gains_from_one_type(profile, top.key.function))
            add_megamorphic(in, first[top.key.function]);
    }
}
