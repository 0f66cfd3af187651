#include "analyze/open_waits.h"

#include "analyze/coverage.h"

/* An interrupted program may print a backtrace and run exit handlers before its recording ends. */
enum { WINDING_DOWN_NS = 300000000, SHORTEST_NS = 1000000000 };

/* A longer gap between the samples of a wait was idleness or a pause. */
enum { LONGEST_GAP_NS = 20000000, LAST_SIGHTING_NS = 150000000 };

typedef struct thread_end {
    uint64_t last_ns;         /* Where its process's samples end. */
    const model_sample *wait; /* The last sample that began before the program wound down. */
    uint64_t moved_ns;        /* The end of the last sample of anything else before that. */
    uint64_t seen_ns;         /* The end of the last sample of that wait. */
    uint64_t later_ns;        /* The start of the last sample of anything else. */
} thread_end;

static uint32_t thread_of(const model *profile, const model_sample *sample) {
    return profile->nodes[profile->frames[sample->frame].node].thread;
}

static bool is_same_wait(const model_sample *a, const model_sample *b) {
    return b && a->frame == b->frame && a->state == b->state;
}

#define EACH_TIMED_SAMPLE(sample, profile)                                                         \
    for (const model_sample *(sample) = (profile)->samples;                                        \
         (sample) < (profile)->samples + (profile)->sample_count; (sample)++)                      \
        if ((sample)->raw_wall_ns && (sample)->state != VMS_STATE_IDLE)

static void find_last_waits(const model *profile, thread_end *ends) {
    for (uint32_t i = 0; i < profile->thread_count; i++) {
        const model_process *process = &profile->processes[profile->threads[i].process];
        ends[i].last_ns = MAX(process->start_ns, profile->filter.from_ns) + process->duration_ns;
    }
    EACH_TIMED_SAMPLE(sample, profile) {
        thread_end *end = &ends[thread_of(profile, sample)];
        if (sample->start_ns + WINDING_DOWN_NS <= end->last_ns &&
            (!end->wait || sample->start_ns > end->wait->start_ns))
            end->wait = sample;
    }
    EACH_TIMED_SAMPLE(sample, profile) {
        thread_end *end = &ends[thread_of(profile, sample)];
        if (is_same_wait(sample, end->wait))
            end->seen_ns = MAX(end->seen_ns, sample->end_ns);
        else if (end->wait && sample->start_ns <= end->wait->start_ns)
            end->moved_ns = MAX(end->moved_ns, MIN(sample->end_ns, end->wait->start_ns));
        else
            end->later_ns = MAX(end->later_ns, sample->start_ns);
    }
}

static bool never_got_past(const model *profile, uint32_t index, const thread_end *end) {
    const model_thread *thread = &profile->threads[index];
    const model_process *process = &profile->processes[thread->process];
    if (end->later_ns || end->seen_ns + LAST_SIGHTING_NS < end->last_ns)
        return false;
    if (!process->ended_cleanly || process->was_killed)
        return thread->end_ns == MODEL_UNKNOWN || thread->end_ns >= end->last_ns;
    return thread->end_ns == MODEL_UNKNOWN && !model_is_main_thread(thread, process);
}

static int longest_first(const void *a, const void *b) {
    uint64_t left = ((const open_wait *)a)->ns, right = ((const open_wait *)b)->ns;
    return (left < right) - (left > right);
}

GArray *open_waits_of(const model *profile) {
    GArray *waits = g_array_new(FALSE, FALSE, sizeof(open_wait));
    /* These filters hide what a thread did after a wait, or between two parts of it. */
    const model_filter *filter = &profile->filter;
    if (filter->states || filter_chooses_paths(filter) ||
        (filter->to_ns && filter->to_ns < profile->whole_duration_ns))
        return waits;
    g_autofree thread_end *ends = g_new0(thread_end, profile->thread_count + 1);
    find_last_waits(profile, ends);
    g_autoptr(coverage) waiting = coverage_new();
    EACH_TIMED_SAMPLE(sample, profile) {
        uint32_t thread = thread_of(profile, sample);
        if (is_same_wait(sample, ends[thread].wait))
            coverage_add(waiting, thread, sample->start_ns, sample->end_ns + LONGEST_GAP_NS);
    }
    coverage_close(waiting);
    for (uint32_t i = 0; i < profile->thread_count; i++) {
        const thread_end *end = &ends[i];
        if (!end->wait || end->seen_ns + WINDING_DOWN_NS < end->last_ns ||
            (end->wait->state != VMS_STATE_LOCK && end->wait->state != VMS_STATE_BLOCKED) ||
            profile->threads[i].is_service)
            continue;
        uint64_t start_ns = MAX(end->moved_ns, coverage_start(waiting, i, end->seen_ns));
        /* The moments of samples are rounded, and may lie just outside the process's life. */
        uint64_t longest_ns = profile->processes[profile->threads[i].process].duration_ns;
        open_wait wait = {.thread = i,
                          .frame = end->wait->frame,
                          .state = (vms_state)end->wait->state,
                          .start_ns = start_ns,
                          .ns = MIN(end->seen_ns - MIN(start_ns, end->seen_ns), longest_ns),
                          .is_unfinished = never_got_past(profile, i, end)};
        if (wait.ns >= SHORTEST_NS)
            g_array_append_val(waits, wait);
    }
    g_array_sort(waits, longest_first);
    return waits;
}
