#include "analyze/findings_work.h"

#include <math.h>

#include "analyze/capped.h"
#include "analyze/coverage.h"

/* Imports alternate with the code that sets them up, so start-up ends about this many times later
 * than the imports alone would. */
static const double STARTUP_STRETCH = 1.5;

/* Whether a thread seems to serve one connection: a waiting loop started it, and it lived for a
 * short while. */
static bool serves_one_connection(const model *profile, uint32_t index) {
    const model_thread *thread = &profile->threads[index];
    return thread->parent != MODEL_NONE &&
           profile->nodes[profile->threads[thread->parent].root].has_idled &&
           thread->end_ns != MODEL_UNKNOWN &&
           thread->end_ns - thread->start_ns < profile->processes[thread->process].duration_ns / 4;
}

/* A request is a region, or the user's code under a frame that also waits for work. */
static bool *find_requests(const model *profile, const known_code *code) {
    bool *in_request = g_new0(bool, profile->node_count + 1);
    g_autofree bool *under_loop = g_new0(bool, profile->node_count + 1);
    for (uint32_t n = 0; n < profile->node_count; n++) {
        const model_node *node = &profile->nodes[n];
        if (node->parent == MODEL_NONE) {
            under_loop[n] = serves_one_connection(profile, node->thread);
            continue;
        }
        under_loop[n] = under_loop[node->parent] || node->has_idled;
        in_request[n] = in_request[node->parent] ||
                        profile->functions[node->function].kind == VMS_KIND_REGION ||
                        (under_loop[n] && !node->has_idled && !node->in_startup &&
                         code->traits[node->function] & CODE_OWN);
    }
    return in_request;
}

typedef struct surroundings {
    coverage *running; /* The stretches in which some thread of any process ran. */
    /* By process: the stretches in which its main thread waited for another thread. */
    coverage *expecting;
    /* By process: the stretches in which its main thread did anything else, and was not idle. */
    coverage *engaged;
    bool *has_master;
    bool has_requests;
} surroundings;

static surroundings look_around(const model *profile, const known_code *code,
                                const bool *in_request) {
    surroundings around = {.running = coverage_new(),
                           .expecting = coverage_new(),
                           .engaged = coverage_new(),
                           .has_master = g_new0(bool, profile->process_count + 1)};
    for (uint32_t i = 0; i < profile->thread_count; i++)
        around.has_master[profile->threads[i].process] |= profile->threads[i].is_master;
    for (const model_sample *sample = profile->samples;
         sample < profile->samples + profile->sample_count; sample++) {
        if (sample->state == VMS_STATE_IDLE || !sample->wall_ns)
            continue;
        around.has_requests |= in_request[profile->frames[sample->frame].node];
        if (sample->state == VMS_STATE_RUNNING)
            coverage_add(around.running, 0, sample->start_ns, sample->end_ns);
        bool expects = code->frames[sample->frame].traits & (CODE_JOINS | CODE_LISTENS);
        if (is_main_thread(profile, thread_of_frame(profile, sample->frame)))
            coverage_add(expects ? around.expecting : around.engaged,
                         process_of_frame(profile, sample->frame), sample->start_ns,
                         sample->end_ns);
    }
    coverage_close(around.running);
    coverage_close(around.expecting);
    coverage_close(around.engaged);
    return around;
}

/* A server's own loop selects, or calls native code that calls it back. */
static bool may_poll_for_work(const model *profile, frame_facts facts, uint32_t frame) {
    const model_node *node = &profile->nodes[profile->frames[frame].node];
    if (facts.own != MODEL_NONE && facts.traits & CODE_POLLS &&
        node->depth <= profile->nodes[profile->frames[facts.own].node].depth + 2)
        return true;
    return profile->functions[node->function].kind == VMS_KIND_NATIVE &&
           node->first_child != MODEL_NONE &&
           model_is_own(&profile->functions[profile->nodes[node->first_child].function]);
}

/* How much of a wait held work up, from 0 to 1. A wait for another thread does not count, since the
 * cause is in that thread. Any other wait in a request counts. Outside requests, a wait counts only
 * while nothing runs, and only if the main thread depends on it. */
static double part_that_holds_up(const model *profile, frame_facts facts, bool in_request,
                                 const surroundings *around, const model_sample *sample) {
    if (facts.traits & (CODE_JOINS | CODE_LISTENS) && !(facts.traits & CODE_SPAWNS))
        return 0;
    if (in_request)
        return 1;
    if (around->has_requests || may_poll_for_work(profile, facts, sample->frame))
        return 0;
    double alone = 1 - coverage_part(around->running, 0, sample->start_ns, sample->end_ns);
    if (is_main_thread(profile, thread_of_frame(profile, sample->frame)))
        return alone;
    uint32_t process = process_of_frame(profile, sample->frame);
    double expected =
        around->has_master[process]
            ? 1 - coverage_part(around->engaged, process, sample->start_ns, sample->end_ns)
            : coverage_part(around->expecting, process, sample->start_ns, sample->end_ns);
    return facts.own == MODEL_NONE ? 0 : MIN(alone, expected);
}

static void observe(const model *profile, working_time *work, uint32_t node, uint64_t ns,
                    bool is_running) {
    uint64_t tick_ns = profile->threads[profile->nodes[node].thread].tick_ns;
    double observations = model_process_of(profile, node)->exact_clock ? INFINITY
                          : tick_ns ? (double)ns / (double)tick_ns
                                    : 0;
    work->observations += observations;
    work->running_observations += is_running ? observations : 0;
}

static bool is_work(const model *profile, uint32_t node) {
    const model_node *at = &profile->nodes[node];
    return at->function != MODEL_FN_PROFILER && !at->in_startup &&
           !profile->threads[at->thread].is_service;
}

static void add_samples(const model *profile, const known_code *code, working_time *work) {
    surroundings around = look_around(profile, code, work->in_request);
    for (uint32_t i = 0; i < profile->sample_count; i++) {
        const model_sample *sample = &profile->samples[i];
        uint32_t node = profile->frames[sample->frame].node;
        if (!is_work(profile, node) || sample->in_startup)
            continue;
        bool is_running = sample->state == VMS_STATE_RUNNING;
        double part = is_running || sample->state == VMS_STATE_LOCK;
        if (sample->state == VMS_STATE_BLOCKED)
            part = part_that_holds_up(profile, code->frames[sample->frame], work->in_request[node],
                                      &around, sample);
        uint64_t ns = capped_integer(part * (double)sample->wall_ns);
        observe(profile, work, node, ns, is_running);
        work->of_sample[i] = is_running ? sample->cpu_ns : ns;
        work->ns += work->of_sample[i];
        work->running_ns += is_running ? sample->cpu_ns : 0;
    }
    work->has_requests = around.has_requests;
    g_array_unref(around.running);
    g_array_unref(around.expecting);
    g_array_unref(around.engaged);
    g_free(around.has_master);
}

static void add_nodes(const model *profile, working_time *work) {
    const model_metric *wall = &profile->metrics[METRIC_WALL], *cpu = &profile->metrics[METRIC_CPU];
    for (uint32_t n = 0; n < profile->node_count; n++) {
        uint64_t busy_ns = (cpu->available ? cpu : wall)->node_self[n];
        if (profile->nodes[n].in_startup)
            work->startup_ns[profile->threads[profile->nodes[n].thread].process] +=
                wall->node_self[n];
        if (!is_work(profile, n) || model_process_of(profile, n)->has_states)
            continue;
        observe(profile, work, n, busy_ns, true);
        observe(profile, work, n, wall->node_self[n] - MIN(wall->node_self[n], busy_ns), false);
        work->ns += MAX(wall->node_self[n], busy_ns);
        work->running_ns += busy_ns;
    }
}

working_time working_time_of(const model *profile, const known_code *code) {
    working_time work = {.of_sample = g_new0(uint64_t, profile->sample_count + 1),
                         .startup_ns = g_new0(uint64_t, profile->process_count + 1),
                         .in_request = find_requests(profile, code)};
    add_samples(profile, code, &work);
    add_nodes(profile, &work);
    for (uint32_t i = 0; i < profile->process_count; i++)
        work.startup_ns[i] = profile->processes[i].start_ns +
                             (uint64_t)MIN(STARTUP_STRETCH * (double)work.startup_ns[i], 0x1p62);
    return work;
}

void working_time_clear(working_time *work) {
    g_free(work->of_sample);
    g_free(work->startup_ns);
    g_free(work->in_request);
}
