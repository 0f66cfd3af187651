/* Rules about where the time went. */
#include <math.h>
#include <string.h>

#include "analyze/findings_rule.h"

static const double DOMINANT_SHARE = 0.25;
static const double WAITING_SHARE = 0.5;
static const double COLLECTOR_SHARE = 0.2;
static const double COMPILER_SHARE = 0.15;
static const double LOCK_SHARE = 0.1;
enum { LONG_PAUSE_NS = 50000000, FEWEST_WAITS = 10, SHORTEST_CONTENTION_NS = 10000000 };

double findings_observations(const model *profile) {
    const uint64_t *totals = profile->metrics[METRIC_RAW_WALL].node_total;
    double observations = 0;
    for (uint32_t i = 0; i < profile->thread_count; i++) {
        const model_thread *thread = &profile->threads[i];
        if (profile->processes[thread->process].exact_clock)
            return INFINITY;
        if (thread->tick_ns)
            observations += (double)totals[thread->root] / (double)thread->tick_ns;
    }
    return observations;
}

void find_too_little_data(inquiry *in) {
    double observations = floor(findings_observations(in->profile));
    if (!in->profile->features || in->wall->distorted ||
        observations >= FINDINGS_ENOUGH_OBSERVATIONS)
        return;
    /* The half-width of the 95% interval of a share, where it is widest. */
    double error = 0.98 / sqrt(observations);
    bool has_calls = in->profile->metrics[METRIC_CALLS].available;
    bool is_narrowed = filter_has_stretch(&in->profile->filter) || in->profile->filter.states;
    findings_add(in, NO_PLACE, NAN,
                 observations < 2
                     ? "The recording was too short to time. Counts are not affected."
                     : say(in,
                           "The times rest on about %.0f %s, so a share can be off by %.0f points. "
                           "Counts are not affected.",
                           observations, has_calls ? "ticks" : "samples", 100 * error),
                 is_narrowed ? "Choose more with --from, --to or --state, or raise --rate."
                 : has_calls ? "Give the program more work, or record with --clock exact."
                             : "Give the program more work, or raise --rate.");
}

tally_key findings_hottest_line(const model *profile, uint32_t function) {
    g_auto(subtotals) lines = subtotals_new();
    for (uint32_t i = 0; i < profile->line_count; i++)
        if (profile->lines[i].function == function)
            tally_add(&lines, (tally_key){.line = profile->lines[i].line}, 1,
                      profile->lines[i].wall.self_ns);
    return (tally_key){.function = function, .line = tally_top(&lines).key.line};
}

static bool is_script(const model_function *function) { return function->kind == VMS_KIND_SCRIPT; }
static bool is_own(const model_function *function) {
    return is_script(function) && !function->library;
}

/* The nearest caller that `qualifies`, on the paths that give `callee` most of its cost. */
static tally_key main_caller(const model *profile, const model_metric *metric, uint32_t callee,
                             bool (*qualifies)(const model_function *function)) {
    g_auto(subtotals) callers = subtotals_new();
    g_autofree uint32_t *nearest = g_new(uint32_t, profile->node_count);
    for (uint32_t i = 0; i < profile->node_count; i++) {
        const model_node *node = &profile->nodes[i];
        uint32_t above = node->parent == MODEL_NONE ? MODEL_NONE : nearest[node->parent];
        nearest[i] = qualifies(&profile->functions[node->function]) ? node->function : above;
        if (node->function == callee && !node->recursive)
            tally_add(&callers, (tally_key){.function = above}, 1, metric->node_total[i]);
    }
    return tally_top(&callers).key;
}

const char *say_own_caller(inquiry *in, const model_metric *metric, uint32_t function) {
    if (function == MODEL_NONE || !in->profile->functions[function].library)
        return "";
    tally_key caller = main_caller(in->profile, metric, function, is_own);
    if (caller.function == MODEL_NONE)
        return "";
    return say(in, " Your code gets there mostly from %s.", say_place(in, caller));
}

static bool is_code(const model_function *function) {
    return function->kind == VMS_KIND_SCRIPT || function->kind == VMS_KIND_NATIVE;
}

static tally_key place_to_act(inquiry *in, const model_metric *metric, uint32_t function) {
    return in->profile->functions[function].kind == VMS_KIND_SCRIPT
               ? findings_hottest_line(in->profile, function)
               : main_caller(in->profile, metric, function, is_script);
}

static const char *say_caller(inquiry *in, uint32_t function, tally_key place) {
    if (place.function == function || place.function == MODEL_NONE)
        return "";
    return say(in, " Its main caller is %s.", say_place(in, place));
}

static uint32_t most_self_time(const model *profile, const model_metric *metric) {
    uint32_t top = MODEL_NONE;
    for (uint32_t i = 0; i < profile->function_count; i++)
        if (is_code(&profile->functions[i]) &&
            (top == MODEL_NONE || metric->function_self[i] > metric->function_self[top]))
            top = i;
    return top;
}

/* A share of the CPU time matters little to a program that hardly uses the CPU. */
static bool is_idle(const model *profile) {
    uint64_t cpu = 0;
    for (uint32_t i = 0; i < profile->process_count; i++)
        cpu += profile->processes[i].cpu_ns;
    return cpu < profile->duration_ns / 20;
}

void find_dominant_function(inquiry *in) {
    uint32_t top = most_self_time(in->profile, in->busy);
    if (top == MODEL_NONE || is_idle(in->profile))
        return;
    uint64_t time = in->busy->function_self[top];
    double share = model_share(in->busy, time);
    if (share < DOMINANT_SHARE)
        return;
    const model_function *function = &in->profile->functions[top];
    uint64_t calls = in->profile->metrics[METRIC_CALLS].function_self[top];
    tally_key place = place_to_act(in, in->busy, top);
    findings_add(in, place, share,
                 say(in, "%s takes %s of the %s by itself: %s%s.%s%s", function->name,
                     say_share(in, share), in->busy->title, say_time(in, time),
                     calls > 1 ? say(in, " in %s calls", say_count(in, calls)) : "",
                     say_caller(in, top, place), say_own_caller(in, in->busy, place.function)),
                 function->library
                     ? "It is library code, so call it less: keep its results, or give it less "
                       "to do."
                     : "Look for a better algorithm here, or for work that can move out of a "
                       "loop or be kept between calls.");
}

void find_mostly_waiting(inquiry *in) {
    const model *profile = in->profile;
    uint32_t top = most_self_time(profile, in->wall);
    if (top == MODEL_NONE || in->busy == in->wall || profile->filter.states)
        return;
    /* A thread that waits while another works holds nothing up. */
    if (profile->metrics[METRIC_RAW_CPU].sum > profile->duration_ns / 4)
        return;
    uint64_t time = in->wall->function_self[top];
    double share = model_share(in->wall, time);
    if (share < WAITING_SHARE || in->busy->function_self[top] > time / 20)
        return;
    tally_key place = place_to_act(in, in->wall, top);
    findings_add(in, place, share,
                 say(in, "The program waits in %s for %s of the wall time (%s).%s",
                     profile->functions[top].name, say_share(in, share), say_time(in, time),
                     say_caller(in, top, place)),
                 "Faster code will not help. Wait less often, batch the requests, or overlap the "
                 "waits.");
}

static uint32_t phase_named(const model *profile, const char *name) {
    for (uint32_t i = 0; i < profile->function_count; i++)
        if (profile->functions[i].kind == VMS_KIND_PHASE &&
            strcmp(profile->functions[i].name, name) == 0)
            return i;
    return MODEL_NONE;
}

static double phase_share(inquiry *in, uint32_t phase) {
    if (phase == MODEL_NONE || is_idle(in->profile))
        return 0;
    return model_share(in->busy, in->busy->function_total[phase]);
}

static const char *say_phase(inquiry *in, const char *subject, uint32_t phase) {
    return say(in, "%s takes %s%s of the %s (%s).", subject,
               in->profile->functions[phase].estimated ? "an estimated " : "",
               say_share(in, phase_share(in, phase)), in->busy->title,
               say_time(in, in->busy->function_total[phase]));
}

void find_collector_share(inquiry *in) {
    uint32_t collector = phase_named(in->profile, "(gc)");
    double share = phase_share(in, collector);
    if (share < COLLECTOR_SHARE)
        return;
    const char *what = say_phase(in, "The collector", collector);
    tally_entry top = findings_top_allocator(in->profile);
    if (top.weight)
        findings_add(
            in, top.key, share,
            say(in, "%s The most bytes are allocated at %s.", what, say_place(in, top.key)),
            "Allocate less there, or let the heap grow further between collections.");
    else
        findings_add(in, main_caller(in->profile, in->busy, collector, is_script), share, what,
                     "Let the heap grow further between collections, or allocate less: --record "
                     "alloc shows which lines allocate.");
}

void find_long_pause(inquiry *in) {
    const model_gc *longest = NULL;
    uint64_t count = 0, time = 0;
    for (uint32_t i = 0; i < in->profile->gc_count; i++) {
        const model_gc *gc = &in->profile->gcs[i];
        if (gc->max_pause_ns == MODEL_UNKNOWN || gc->max_pause_ns < LONG_PAUSE_NS ||
            gc->flags & VMS_GC_HELPER)
            continue;
        count++;
        time += gc->max_pause_ns;
        if (!longest || gc->max_pause_ns > longest->max_pause_ns)
            longest = gc;
    }
    if (!longest)
        return;
    findings_add(
        in, NO_PLACE, (double)time / (double)MAX(in->profile->duration_ns, 1),
        say(in, "The collector stopped the program for %s%s, %s into the run.%s",
            longest->flags & VMS_GC_ESTIMATED ? "an estimated " : "",
            say_time(in, longest->max_pause_ns), say_time(in, longest->start_ns),
            count > 1 ? say(in, " %s pauses were over %s, and took %s together.",
                            say_count(in, count), say_time(in, LONG_PAUSE_NS), say_time(in, time))
                      : ""),
        "A pause grows with the number of live objects. Keep fewer, avoid forced full "
        "collections, or use the collector's incremental or generational mode.");
}

/* Some VMs give a total, and cannot say when they compiled. */
static uint64_t reported_compile_time(const model *profile) {
    uint64_t time = 0;
    for (uint32_t i = 0; i < profile->jit_event_count; i++)
        if (profile->jit_events[i].kind == VMS_JIT_COMPILED)
            time += profile->jit_events[i].time_ns;
    return time;
}

void find_compiler_share(inquiry *in) {
    uint32_t compiler = phase_named(in->profile, "(compile)");
    bool is_phase = compiler != MODEL_NONE && in->profile->functions[compiler].in_tree;
    uint64_t reported = reported_compile_time(in->profile);
    double share = is_phase ? phase_share(in, compiler) : model_share(in->wall, reported);
    if (share < COMPILER_SHARE)
        return;
    const char *what = is_phase ? say_phase(in, "The JIT compiler", compiler)
                                : say(in,
                                      "The JIT compiler takes %s of the wall time (%s), which the "
                                      "functions' times include.",
                                      say_share(in, share), say_time(in, reported));
    tally_entry flush = findings_top_event(in->profile, VMS_JIT_DEOPT_ALL, MODEL_NONE);
    tally_entry abort = findings_top_event(in->profile, VMS_JIT_ABORT, MODEL_NONE);
    if (flush.count > 1 && flush.key.label)
        what =
            say(in, "%s Compiled code was thrown away again and again: %s.", what, flush.key.label);
    if (abort.count > 1 && abort.key.label)
        what = say(in, "%s It gave up most often at %s (%s times): %s.", what,
                   say_place(in, abort.key), say_count(in, abort.count), abort.key.label);
    findings_add(
        in, abort.count > 1 ? abort.key : NO_PLACE, share, what,
        "Remove what makes it start over, raise its limits, or turn it off for a short run "
        "or for code that it cannot speed up. 'vmscope report --view jit' has the reasons.");
}

void find_lock_contention(inquiry *in) {
    if (in->wall->distorted)
        return;
    g_auto(subtotals) waits = subtotals_new();
    for (uint32_t i = 0; i < in->profile->lock_count; i++) {
        const model_lock *lock = &in->profile->locks[i];
        tally_add(&waits, (tally_key){.label = lock->lock}, lock->waits, lock->wait_ns);
    }
    /* A few long waits are threads that join or signal each other. */
    g_autoptr(GArray) locks = tally_ranked(&waits);
    tally_entry top = {0};
    for (guint i = 0; i < locks->len && !top.count; i++)
        if (g_array_index(locks, tally_entry, i).count >= FEWEST_WAITS)
            top = g_array_index(locks, tally_entry, i);
    double share = model_share(in->wall, top.weight);
    if (share < LOCK_SHARE || top.weight < SHORTEST_CONTENTION_NS)
        return;

    g_auto(subtotals) waiters = subtotals_new();
    for (uint32_t i = 0; i < in->profile->lock_count; i++) {
        const model_lock *lock = &in->profile->locks[i];
        if (strcmp(lock->lock, top.key.label) == 0)
            tally_add(&waiters, (tally_key){.function = lock->function}, 1, lock->wait_ns);
    }
    tally_key place = tally_top(&waiters).key;
    findings_add(in, place, share,
                 say(in,
                     "Threads waited %s times for %s, which is %s of their wall time (%s). The "
                     "longest to wait was %s.",
                     say_count(in, top.count), top.key.label, say_share(in, share),
                     say_time(in, top.weight), say_place(in, place)),
                 "Do less while holding the lock, or share less: use a lock for each part of the "
                 "data, fewer threads, or separate processes.");
}
