/* The working time: CPU time, and the waits that held work up. It leaves out start-up, idleness,
 * queueing for a core or the global lock, and threads that only stood by while another worked. So
 * its shares do not depend on how busy the machine was. */
#ifndef VMSCOPE_ANALYZE_FINDINGS_WORK_H
#define VMSCOPE_ANALYZE_FINDINGS_WORK_H

#include "analyze/findings_code.h"

enum { ENOUGH_OBSERVATIONS = 100 };

typedef struct working_time {
    uint64_t ns;
    uint64_t running_ns;
    uint64_t *of_sample;  /* Each sample's part of `ns`. */
    uint64_t *startup_ns; /* For each process, about the moment at which its start-up was over. */
    bool *in_request;     /* For each node: it runs for a server's loop or a pool. */
    bool has_requests;
    /* The ticks or samples behind the times; INFINITY if a clock was read for each event. */
    double observations;
    double running_observations;
} working_time;

working_time working_time_of(const model *profile, const known_code *code);
void working_time_clear(working_time *work);

static inline double fraction_of(uint64_t part, uint64_t whole) {
    return whole ? MIN(1.0, (double)part / (double)whole) : 0;
}

static inline uint32_t thread_of_frame(const model *profile, uint32_t frame) {
    return profile->nodes[profile->frames[frame].node].thread;
}

static inline uint32_t process_of_frame(const model *profile, uint32_t frame) {
    return profile->threads[thread_of_frame(profile, frame)].process;
}

static inline bool is_main_thread(const model *profile, uint32_t index) {
    const model_thread *thread = &profile->threads[index];
    return model_is_main_thread(thread, &profile->processes[thread->process]);
}

#endif
