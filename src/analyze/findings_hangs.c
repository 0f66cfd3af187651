/* Rules about waits that never ended. No runtime says who holds a lock, so a deadlock is named only
 * where no thread is left that could release one. */
#include "analyze/findings_rule.h"
#include "analyze/open_waits.h"

enum { LONG_READ_NS = 2000000000, MOST_PLACES = 3 };

/* Whether a wait is for a lock. A semaphore does not count: it waits on a condition, and may be a
 * queue of work. */
static bool is_for_a_lock(const inquiry *in, const open_wait *wait) {
    frame_facts facts = in->code.frames[wait->frame];
    return wait->state == VMS_STATE_LOCK && !(facts.traits & CODE_LISTENS) &&
           (facts.own != MODEL_NONE || is_main_thread(in->profile, wait->thread));
}

static const char *say_waiter(inquiry *in, const open_wait *wait) {
    const char *name = in->profile->threads[wait->thread].name;
    tally_key place = place_behind(in, wait->frame);
    return say(in, "%s%s%s for %s",
               *name ? say(in, "'%s'", name)
                     : say(in, "thread %u", in->profile->threads[wait->thread].id),
               place.function == MODEL_NONE ? "" : " at ",
               place.function == MODEL_NONE ? "" : say_place(in, place), say_time(in, wait->ns));
}

static const char *say_waiters(inquiry *in, const GPtrArray *waits) {
    const char *list = "";
    for (guint i = 0; i < MIN(waits->len, MOST_PLACES); i++)
        list = say(in, "%s%s%s", list, i ? ", " : "", say_waiter(in, waits->pdata[i]));
    return waits->len > MOST_PLACES ? say(in, "%s, and %u more", list, waits->len - MOST_PLACES)
                                    : list;
}

static void add_hang(inquiry *in, const open_wait *longest, const char *what, const char *advice) {
    uint32_t process = in->profile->threads[longest->thread].process;
    finding *found = findings_add(
        in, place_behind(in, longest->frame),
        fraction_of(longest->ns, in->profile->processes[process].duration_ns), what, advice);
    findings_measure(found, longest->ns, UNIT_NANOSECONDS);
    found->process = process;
}

typedef struct standstill {
    uint32_t waiters;
    uint64_t start_ns; /* The moment from which all of the threads were waiting. */
    uint64_t end_ns;
    bool has_others; /* Some other thread did more than join or idle in that time. */
} standstill;

static standstill *find_standstills(const inquiry *in, const GArray *waits) {
    enum { MARGIN_NS = 100000000 };
    const model *profile = in->profile;
    standstill *stills = g_new0(standstill, profile->process_count + 1);
    g_autofree bool *is_waiter = g_new0(bool, profile->thread_count + 1);
    for (guint i = 0; i < waits->len; i++) {
        const open_wait *wait = &g_array_index(waits, open_wait, i);
        standstill *still = &stills[profile->threads[wait->thread].process];
        if (!is_for_a_lock(in, wait))
            continue;
        is_waiter[wait->thread] = true;
        uint64_t end_ns = wait->start_ns + wait->ns - MARGIN_NS;
        still->start_ns = MAX(still->start_ns, wait->start_ns + wait->ns / 2);
        still->end_ns = still->waiters++ ? MIN(still->end_ns, end_ns) : end_ns;
    }
    for (const model_sample *sample = profile->samples;
         sample < profile->samples + profile->sample_count; sample++) {
        standstill *still = &stills[process_of_frame(profile, sample->frame)];
        still->has_others |=
            sample->raw_wall_ns && sample->state != VMS_STATE_IDLE &&
            !profile->threads[thread_of_frame(profile, sample->frame)].is_service &&
            sample->end_ns > still->start_ns && sample->start_ns < still->end_ns &&
            !is_waiter[thread_of_frame(profile, sample->frame)] &&
            !(in->code.frames[sample->frame].traits & CODE_JOINS);
    }
    return stills;
}

static GPtrArray *lock_waits_in(const inquiry *in, const GArray *waits, uint32_t process,
                                bool only_unfinished) {
    GPtrArray *chosen = g_ptr_array_new();
    for (guint i = 0; i < waits->len; i++) {
        open_wait *wait = &g_array_index(waits, open_wait, i);
        if (in->profile->threads[wait->thread].process == process && is_for_a_lock(in, wait) &&
            (wait->is_unfinished || !only_unfinished))
            g_ptr_array_add(chosen, wait);
    }
    return chosen;
}

void find_deadlock(inquiry *in) {
    g_autoptr(GArray) waits = open_waits_of(in->profile);
    if (!waits->len || in->profile->filter.thread)
        return;
    g_autofree standstill *stills = find_standstills(in, waits);
    for (guint i = 0; i < waits->len; i++) {
        uint32_t process = in->profile->threads[g_array_index(waits, open_wait, i).thread].process;
        const standstill *still = &stills[process];
        if (!still->waiters || still->has_others || still->end_ns <= still->start_ns)
            continue;
        g_autoptr(GPtrArray) stuck = lock_waits_in(in, waits, process, false);
        add_hang(in, stuck->pdata[0],
                 say(in, "Deadlock%s: %s that no thread is left to release: %s.",
                     say_in_process(in, process),
                     stuck->len == 1 ? "a thread waits for a lock"
                                     : say(in, "%u threads wait for locks", stuck->len),
                     say_waiters(in, stuck)),
                 "Take locks in the same order everywhere, never take one twice, and release each "
                 "on every path.");
        return;
    }
}

/* Whether any thread did work of note in the second half of a wait. */
static bool others_worked(const inquiry *in, const open_wait *wait) {
    uint64_t running_ns = 0;
    for (const model_sample *sample = in->profile->samples;
         sample < in->profile->samples + in->profile->sample_count; sample++)
        if (sample->state == VMS_STATE_RUNNING && sample->end_ns > wait->start_ns + wait->ns / 2)
            running_ns += sample->wall_ns;
    return running_ns > wait->ns / 20;
}

/* Whether an endless wait may be a fault. A thread that sleeps, joins or reads beside the real work
 * is meant to wait for ever. */
static bool may_be_stuck(const inquiry *in, const open_wait *wait) {
    const model *profile = in->profile;
    uint32_t traits = in->code.frames[wait->frame].traits;
    if (wait->state != VMS_STATE_BLOCKED || !wait->is_unfinished || wait->ns < LONG_READ_NS ||
        traits & (CODE_SLEEPS | CODE_JOINS) || profile->filter.hide_library)
        return false;
    return in->work.in_request[profile->frames[wait->frame].node] ||
           (is_main_thread(profile, wait->thread) && !in->work.has_requests &&
            !profile->filter.thread && !profile->filter.process);
}

static void add_endless_read(inquiry *in, const open_wait *wait) {
    const model *profile = in->profile;
    uint32_t function = place_of_frame(profile, wait->frame).function;
    bool in_request = in->work.in_request[profile->frames[wait->frame].node];
    add_hang(in, wait,
             say(in, "%s%s was still waiting%s when the recording ended: %s.",
                 in_request ? "A request" : "The program",
                 say_in_process(in, profile->threads[wait->thread].process),
                 function == place_behind(in, wait->frame).function
                     ? ""
                     : say(in, " in %s", say_function(in, function)),
                 say_waiter(in, wait)),
             "Unless it is meant to wait that long, check what should answer, and give the call a "
             "timeout.");
}

static bool is_deadlocked(const inquiry *in, uint32_t process) {
    return in->findings->len && g_array_index(in->findings, finding, 0).process == process;
}

void find_endless_wait(inquiry *in) {
    g_autoptr(GArray) waits = open_waits_of(in->profile);
    bool has_lock = false, has_read = false, has_main = false;
    for (guint i = 0; i < waits->len; i++) {
        const open_wait *wait = &g_array_index(waits, open_wait, i);
        uint32_t process = in->profile->threads[wait->thread].process;
        if (!has_lock && wait->is_unfinished && is_for_a_lock(in, wait) &&
            !is_deadlocked(in, process)) {
            g_autoptr(GPtrArray) stuck = lock_waits_in(in, waits, process, true);
            add_hang(
                in, wait,
                say(in, "%s%s still waiting for a lock when the recording ended: %s.",
                    stuck->len == 1 ? "A thread" : say(in, "%u threads", stuck->len),
                    say(in, "%s %s", say_in_process(in, process), stuck->len == 1 ? "was" : "were"),
                    say_waiters(in, stuck)),
                "Find the thread that holds it. If that one waits for a lock too, this is a "
                "deadlock: take locks in the same order everywhere.");
            has_lock = true;
        } else if (!has_read && may_be_stuck(in, wait)) {
            bool in_request = in->work.in_request[in->profile->frames[wait->frame].node];
            has_read = in_request || (!has_main && !others_worked(in, wait));
            has_main |= !in_request;
            if (has_read)
                add_endless_read(in, wait);
        }
    }
}
