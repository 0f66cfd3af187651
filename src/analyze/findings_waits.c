/* Rules about what threads waited for. */
#include "analyze/capped.h"
#include "analyze/coverage.h"
#include "analyze/findings_rule.h"
#include "analyze/open_waits.h"
#include "analyze/states.h"

static const double QUEUEING_SHARE = 0.25;
static const double HOLDING_SHARE = 0.33;
static const double LOCK_SHARE = 0.15;
static const double WAITING_SHARE = 0.33;
enum { SHORTEST_NS = 50000000, FEWEST_WAITS = 10 };

#define EACH_SAMPLE(sample, profile)                                                               \
    for (const model_sample *(sample) = (profile)->samples;                                        \
         (sample) < (profile)->samples + (profile)->sample_count; (sample)++)

/* The line that keeps the global lock: the code that runs while other threads queue, wherever those
 * stand. Native code may run without the lock, so if the profile names holders, a thread counts
 * only while it is the holder. */
static tally_key holding_line(const inquiry *in) {
    const model *profile = in->profile;
    g_autoptr(coverage) by_holder = coverage_new();
    g_autoptr(coverage) by_process = coverage_new();
    EACH_SAMPLE(sample, profile) {
        if (sample->state != VMS_STATE_GLOBAL_LOCK)
            continue;
        coverage_add(by_process, process_of_frame(profile, sample->frame), sample->start_ns,
                     sample->end_ns);
        if (sample->holder != MODEL_NONE)
            coverage_add(by_holder, sample->holder, sample->start_ns, sample->end_ns);
    }
    coverage_close(by_holder);
    coverage_close(by_process);
    g_auto(subtotals) lines = subtotals_new();
    uint64_t all = 0;
    EACH_SAMPLE(sample, profile) {
        if (sample->state != VMS_STATE_RUNNING)
            continue;
        double part = by_holder->len
                          ? coverage_part(by_holder, thread_of_frame(profile, sample->frame),
                                          sample->start_ns, sample->end_ns)
                          : coverage_part(by_process, process_of_frame(profile, sample->frame),
                                          sample->start_ns, sample->end_ns);
        uint64_t ns = capped_integer(part * (double)sample->wall_ns);
        tally_add(&lines, place_behind(in, sample->frame), 1, ns);
        all += ns;
    }
    tally_entry top = tally_top(&lines);
    return fraction_of(top.weight, all) >= HOLDING_SHARE ? top.key : NO_PLACE;
}

void find_global_lock_queue(inquiry *in) {
    const model *profile = in->profile;
    uint64_t waited = 0, ran = 0;
    EACH_SAMPLE(sample, profile) {
        uint32_t node = profile->frames[sample->frame].node;
        if (sample->in_startup || profile->nodes[node].function == MODEL_FN_PROFILER ||
            profile->threads[profile->nodes[node].thread].is_service)
            continue;
        waited += sample->state == VMS_STATE_GLOBAL_LOCK ? sample->wall_ns : 0;
        ran += sample->state == VMS_STATE_RUNNING ? sample->wall_ns : 0;
    }
    double share = fraction_of(waited, waited + ran);
    if (waited < SHORTEST_NS || share < QUEUEING_SHARE || profile->filter.states)
        return;
    uint32_t waiters = states_lock_waiters(profile);
    const char *what = say(in, "%u %s for %s: %s, which is %s of %s.", waiters,
                           waiters == 1 ? "thread queues" : "threads queue",
                           states_lock_name(profile), say_time(in, waited), say_share(in, share),
                           say_whole(in, "time that threads were ready to run"));
    bool hides_holders = filter_chooses_paths(&profile->filter) || profile->filter.thread;
    tally_key place = hides_holders ? NO_PLACE : holding_line(in);
    if (place.function != MODEL_NONE)
        what = say(in, "%s It is held most at %s.", what, say_place(in, place));
    finding *found =
        findings_add(in, place, share, what,
                     "Only one thread of a process runs script code at a time, so more threads "
                     "will not help. Use more processes for this work, or make it cheaper.");
    findings_measure(found, waited, UNIT_NANOSECONDS);
    found->weight *= fraction_of(in->work.running_ns, in->work.ns);
}

/* The waits that the `locks` feature counted at a line, for the lock with the longest wait
 * there. */
static tally_entry counted_waits(const inquiry *in, tally_key place) {
    g_auto(subtotals) locks = subtotals_new();
    for (const model_lock *lock = in->profile->locks;
         lock < in->profile->locks + in->profile->lock_count; lock++) {
        tally_key at = lock->own_function != MODEL_NONE
                           ? (tally_key){.function = lock->own_function, .line = lock->own_line}
                           : (tally_key){.function = lock->function, .line = lock->line};
        if (!lock->idle && at.function == place.function && (!at.line || at.line == place.line))
            tally_add(&locks, (tally_key){.label = lock->lock}, lock->waits, lock->wait_ns);
    }
    return tally_top(&locks);
}

/* The line that waited longest for a lock. The count is the number of threads that waited there. */
static tally_entry most_contended_line(const inquiry *in) {
    const model *profile = in->profile;
    g_autofree uint64_t *stuck_from = g_new0(uint64_t, profile->thread_count + 1);
    g_autoptr(GArray) open = open_waits_of(profile);
    for (guint i = 0; i < open->len; i++)
        stuck_from[g_array_index(open, open_wait, i).thread] =
            g_array_index(open, open_wait, i).start_ns + 1;
    g_auto(subtotals) lines = subtotals_new();
    g_auto(subtotals) waiters = subtotals_new();
    for (uint32_t i = 0; i < profile->sample_count; i++) {
        const model_sample *sample = &profile->samples[i];
        uint32_t thread = thread_of_frame(profile, sample->frame);
        if (sample->state != VMS_STATE_LOCK || !in->work.of_sample[i] ||
            (stuck_from[thread] && sample->end_ns > stuck_from[thread]))
            continue;
        tally_key place = place_behind(in, sample->frame);
        subtotal *waiter = subtotals_at(
            &waiters,
            (subtotal_key){.function = place.function, .line = place.line, .kind = thread});
        tally_add(&lines, place, waiter->sums[0]++ == 0, in->work.of_sample[i]);
    }
    return tally_top(&lines);
}

/* The same for a profile without states, which has only the counted waits. A few long waits are
 * threads that signal each other, and so are waits on a condition, so both are passed over. */
static tally_entry most_counted_line(const inquiry *in) {
    g_auto(subtotals) lines = subtotals_new();
    for (const model_lock *lock = in->profile->locks;
         lock < in->profile->locks + in->profile->lock_count; lock++)
        if (lock->waits >= FEWEST_WAITS &&
            !(in->code.frames[lock->node].traits & (CODE_JOINS | CODE_LISTENS)))
            tally_add(&lines, (tally_key){.function = lock->function, .line = lock->line}, 0,
                      lock->wait_ns);
    return in->profile->filter.hide_library ? (tally_entry){.key = NO_PLACE} : tally_top(&lines);
}

static uint64_t stated_wait_ns(const inquiry *in, tally_key line, vms_state state) {
    uint64_t ns = 0;
    EACH_SAMPLE(sample, in->profile) {
        if (sample->state == state && is_same_place(place_behind(in, sample->frame), line))
            ns += findings_stated_ns(in, sample);
    }
    return ns;
}

void find_lock_contention(inquiry *in) {
    if (in->profile->filter.states)
        return;
    tally_entry top = in->profile->has_states ? most_contended_line(in) : most_counted_line(in);
    double share = fraction_of(top.weight, in->work.ns);
    if (share < LOCK_SHARE || top.weight < SHORTEST_NS || top.key.function == MODEL_NONE)
        return;
    tally_entry counted = counted_waits(in, top.key);
    if (in->profile->has_states && top.count < 2 && counted.count < FEWEST_WAITS)
        return;
    const char *lock = counted.count > 1 ? say(in, "%s times for %s", say_count(in, counted.count),
                                               counted.key.label)
                                         : "for a lock";
    uint64_t ns =
        in->profile->has_states ? stated_wait_ns(in, top.key, VMS_STATE_LOCK) : top.weight;
    findings_add_time(
        in, top.key, ns, top.weight,
        say(in, "%s waits %s, which takes %s.", say_subject(in, top.key), lock, say_stated(in, ns)),
        "Do less while holding the lock, or share less: use a lock for each part of the data, "
        "fewer threads, or separate processes.");
}

/* The frame in which a line mostly waits, or MODEL_NONE where it waits in several. */
static uint32_t main_wait_of(const inquiry *in, tally_entry line) {
    const model *profile = in->profile;
    g_autofree uint64_t *times = g_new0(uint64_t, profile->function_count);
    for (uint32_t i = 0; i < profile->sample_count; i++) {
        uint32_t frame = profile->samples[i].frame;
        if (profile->samples[i].state != VMS_STATE_BLOCKED ||
            !is_same_place(place_behind(in, frame), line.key))
            continue;
        uint64_t *time = &times[place_of_frame(profile, frame).function];
        *time += in->work.of_sample[i];
        if (*time > line.weight / 2)
            return frame;
    }
    return MODEL_NONE;
}

static const char *advise_on_wait(uint32_t traits) {
    if (traits & CODE_SPAWNS)
        return "The time goes in another program. Run it less often, or run several at once.";
    if (traits & CODE_SLEEPS)
        return "Faster code will not shorten a sleep. Sleep less, or wait for the event itself.";
    return "The time goes in what it waits for. Ask less often, batch the requests, or overlap "
           "the waits.";
}

void find_mostly_waiting(inquiry *in) {
    const model *profile = in->profile;
    const model_filter *filter = &profile->filter;
    if (filter->states)
        return;
    /* Under these filters, a thread that only stands by cannot be told from one that holds work
     * up. */
    bool needs_request = filter->thread || filter->process || filter->focus || filter->hide_library;
    g_auto(subtotals) lines = subtotals_new();
    for (uint32_t i = 0; i < profile->sample_count; i++) {
        uint32_t frame = profile->samples[i].frame;
        /* A thread that is stopped for a collection is not waiting because of the line that it was
         * running. */
        if (profile->samples[i].state != VMS_STATE_BLOCKED || !in->work.of_sample[i] ||
            in->code.frames[frame].traits & CODE_COLLECTS ||
            (needs_request && !in->work.in_request[profile->frames[frame].node]))
            continue;
        tally_add(&lines, place_behind(in, frame), 1, in->work.of_sample[i]);
    }
    tally_entry top = tally_top(&lines);
    double share = fraction_of(top.weight, in->work.ns);
    if (share < WAITING_SHARE || top.key.function == MODEL_NONE ||
        findings_have(in, "database-line", top.key) || findings_have(in, "many-queries", top.key) ||
        findings_have(in, "endless-wait", top.key) || findings_have(in, "blocked-loop", top.key))
        return;
    uint32_t frame = main_wait_of(in, top), function = place_of_frame(profile, frame).function;
    bool is_named = frame != MODEL_NONE && function != top.key.function;
    uint64_t ns = stated_wait_ns(in, top.key, VMS_STATE_BLOCKED);
    findings_add_time(in, top.key, ns, top.weight,
                      say(in, "%s waits%s for %s.", say_subject(in, top.key),
                          is_named ? say(in, " in %s", say_function(in, function)) : "",
                          say_stated(in, ns)),
                      advise_on_wait(is_named ? in->code.frames[frame].traits : 0));
}
