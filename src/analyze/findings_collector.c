/* Rules about the garbage collector. */
#include "analyze/collections.h"
#include "analyze/findings_rule.h"

static const double COLLECTOR_SHARE = 0.2;
static const double ALLOCATOR_SHARE = 0.2;
enum { LONG_PAUSE_NS = 50000000 };

static const char FORCED_ADVICE[] =
    "The program asks for this itself. Remove that call, or make it "
    "less often.";

/* To follow each object, the profiler does work inside the collector that cannot be taken out. */
static bool is_slowed_by_profiler(const model_process *process) {
    return process->features & VMS_RECORD_LIVE && !process->alloc_rate;
}

static bool forces_collection(const model *profile, uint32_t node) {
    static const char *const names[] = {"gc.collect",
                                        "GC.start",
                                        "ObjectSpace.garbage_collect",
                                        "collectgarbage",
                                        "java.lang.Runtime.gc",
                                        "request-garbage-collection",
                                        NULL};
    return g_strv_contains(names, profile->functions[profile->nodes[node].function].name);
}

typedef struct collector_time {
    uint32_t phase;
    const model_process *process; /* The process of the call path with the most collection time. */
    uint64_t busy_ns;
    uint64_t wall_ns;
    uint64_t forced_ns;
} collector_time;

static collector_time time_of_collector(const inquiry *in) {
    const model *profile = in->profile;
    collector_time time = {.phase = MODEL_NONE};
    uint64_t most_ns = 0;
    for (uint32_t n = 0; n < profile->node_count; n++) {
        const model_node *node = &profile->nodes[n];
        uint64_t busy_ns = in->busy->node_total[n];
        if (!(in->code.traits[node->function] & CODE_COLLECTS) || node->recursive ||
            node->in_startup || is_slowed_by_profiler(model_process_of(profile, n)))
            continue;
        time.phase = node->function;
        time.busy_ns += busy_ns;
        time.wall_ns += in->wall->node_total[n];
        time.forced_ns += forces_collection(profile, node->parent) ? busy_ns : 0;
        if (busy_ns >= most_ns) {
            most_ns = busy_ns;
            time.process = model_process_of(profile, n);
        }
    }
    return time;
}

/* The line under which the collector mostly runs, or NO_PLACE. */
static tally_key main_trigger(const inquiry *in, uint64_t busy_ns) {
    g_auto(subtotals) lines = subtotals_new();
    for (uint32_t f = 0; f < in->profile->frame_count; f++)
        if (in->code.frames[f].traits & CODE_COLLECTS && in->busy->frame_self[f])
            tally_add(&lines, place_of_frame(in->profile, in->code.frames[f].own), 1,
                      in->busy->frame_self[f]);
    tally_entry top = tally_top(&lines);
    return top.weight > busy_ns / 2 ? top.key : NO_PLACE;
}

static const char *advise_on_allocating(inquiry *in, const model_process *process) {
    return say(in, "%s%s", advice_for(process, ADVICE_FEWER_COLLECTIONS),
               say_if_unrecorded(in, process, VMS_RECORD_ALLOC,
                                 "--record alloc shows which lines allocate."));
}

static bool is_forced_collection(const model_gc *gc) {
    return gc->cause && g_str_equal(gc->cause, "System.gc()");
}

/* For a collector with threads of its own. Its time is under none of the program's functions, so
 * the rule goes by its pauses. */
static void find_share_of_pauses(inquiry *in) {
    const model *profile = in->profile;
    if (filter_chooses_paths(&profile->filter) || profile->filter.states)
        return;
    const model_process *process = NULL;
    uint64_t paused_ns = 0, forced_ns = 0;
    for (const model_gc *gc = profile->gcs; gc < profile->gcs + profile->gc_count; gc++) {
        if (!profile->threads[gc->thread].is_service || gc->flags & VMS_GC_HELPER ||
            gc->duration_ns == MODEL_UNKNOWN ||
            is_slowed_by_profiler(&profile->processes[gc->process]))
            continue;
        process = &profile->processes[gc->process];
        paused_ns += gc->duration_ns;
        forced_ns += is_forced_collection(gc) ? gc->duration_ns : 0;
    }
    double share = (double)paused_ns / MAX(collection_totals_of(profile).elapsed_ns, 1);
    if (!process || share < COLLECTOR_SHARE)
        return;
    const char *what = say(in, "The collector stops the program for %s of %s (%s).",
                           say_share(in, share), say_whole(in, "run"), say_time(in, paused_ns));
    tally_entry top = findings_top_allocator(profile);
    bool is_forced = forced_ns > paused_ns / 2;
    if (!is_forced &&
        model_share(&profile->metrics[METRIC_ALLOC_BYTES], top.weight) >= ALLOCATOR_SHARE)
        what = say(in, "%s The most bytes are allocated at %s.", what, say_place(in, top.key));
    else
        top.key = NO_PLACE;
    const char *advice = is_forced ? FORCED_ADVICE : advise_on_allocating(in, process);
    findings_measure(findings_add(in, top.key, share, what, advice), paused_ns, UNIT_NANOSECONDS);
}

void find_collector_share(inquiry *in) {
    collector_time time = time_of_collector(in);
    if (!time.process || !findings_is_costly(in, time.busy_ns, COLLECTOR_SHARE)) {
        find_share_of_pauses(in);
        return;
    }
    double share = model_share(in->busy, time.busy_ns);
    const char *what = say(in, "The collector takes %s%s of %s (%s).",
                           in->profile->functions[time.phase].estimated ? "an estimated " : "",
                           say_share(in, share), say_busy_time(in), say_time(in, time.busy_ns));
    bool is_forced = time.forced_ns > time.busy_ns / 2;
    /* Under reference counting, what dies young never reaches the collector. */
    bool follows_bytes = !is_forced && !model_runtime(time.process)->counts_references;
    tally_key place = main_trigger(in, time.busy_ns);
    tally_entry top = findings_top_allocator(in->profile);
    if (follows_bytes &&
        model_share(&in->profile->metrics[METRIC_ALLOC_BYTES], top.weight) >= ALLOCATOR_SHARE) {
        place = top.key;
        what = say(in, "%s The most bytes are allocated at %s.", what, say_place(in, place));
    } else if (place.function != MODEL_NONE) {
        what = say(in, "%s It runs mostly under %s.", what, say_place(in, place));
    }
    const char *advice =
        is_forced ? FORCED_ADVICE : advice_for(time.process, ADVICE_FEWER_COLLECTIONS);
    if (follows_bytes)
        advice = advise_on_allocating(in, time.process);
    finding *found = findings_add(in, place, share, what, advice);
    findings_weigh_busy_time(in, found, time.busy_ns);
}

/* The part of the pauses in which the collector was on a core. On a busy machine a pause is long
 * because the collector waits for one. The VM's own threads do other work too, so for them this is
 * an upper bound. */
static double part_on_cpu(const model *profile, const model_gc *gc, collector_time time) {
    if (!profile->threads[gc->thread].is_service)
        return time.wall_ns ? fraction_of(time.busy_ns, time.wall_ns) : 1;
    double cpu_ns = 0, paused_ns = collection_totals_of(profile).time_ns;
    for (const model_thread *thread = profile->threads;
         thread < profile->threads + profile->thread_count; thread++)
        if (thread->is_service)
            cpu_ns += (double)thread->left_out_cpu_ns +
                      (double)profile->metrics[METRIC_CPU].node_total[thread->root];
    return cpu_ns < paused_ns ? cpu_ns / paused_ns : 1;
}

void find_long_pause(inquiry *in) {
    const model *profile = in->profile;
    if (filter_chooses_paths(&profile->filter) || profile->filter.states)
        return;
    collector_time time = time_of_collector(in);
    const model_gc *longest = NULL;
    uint64_t count = 0, paused_ns = 0;
    for (const model_gc *gc = profile->gcs; gc < profile->gcs + profile->gc_count; gc++) {
        if (gc->max_pause_ns == MODEL_UNKNOWN || gc->max_pause_ns < LONG_PAUSE_NS ||
            gc->flags & VMS_GC_HELPER || gc->start_ns < in->work.startup_ns[gc->process] ||
            is_slowed_by_profiler(&profile->processes[gc->process]))
            continue;
        count++;
        paused_ns += gc->max_pause_ns;
        if (!longest || gc->max_pause_ns > longest->max_pause_ns)
            longest = gc;
    }
    if (!longest ||
        part_on_cpu(profile, longest, time) * (double)longest->max_pause_ns < LONG_PAUSE_NS)
        return;
    const char *others =
        count > 1 ? say(in, " %s pauses were over %s, and took %s together.", say_count(in, count),
                        say_time(in, LONG_PAUSE_NS), say_time(in, paused_ns))
                  : "";
    finding *found = findings_add(
        in, NO_PLACE, (double)paused_ns / MAX(collection_totals_of(profile).elapsed_ns, 1),
        say(in, "The collector stopped the program%s for %s%s, %s into the run.%s",
            say_in_process(in, longest->process),
            longest->flags & VMS_GC_ESTIMATED ? "an estimated " : "",
            say_time(in, longest->max_pause_ns), say_time(in, longest->start_ns), others),
        time.forced_ns > time.busy_ns / 2 || is_forced_collection(longest)
            ? FORCED_ADVICE
            : advice_for(&profile->processes[longest->process], ADVICE_SHORTER_PAUSES));
    findings_measure(found, longest->max_pause_ns, UNIT_NANOSECONDS);
    found->process = longest->process;
    found->weight /= 2;
}
