/* CPU time that no recorded thread used. It has no wall time, so it moves no share of that. */
#include "read/process.h"

/* The clocks of a process and of its threads are read at different moments. A small difference
 * between them is therefore charged to the profiler, and is not taken for an unknown thread. */
enum { LEAST_FOREIGN_NS = 5000000, LEAST_FOREIGN_PART = 100 };

bool find_foreign_threads(draft_profile *draft, uint32_t id, uint64_t cpu_ns, uint64_t other_ns) {
    bool found = other_ns >= MAX(LEAST_FOREIGN_NS, cpu_ns / LEAST_FOREIGN_PART);
    if (found)
        rows_put(&draft->foreign_processes, &id);
    return found;
}

static void charge(draft_profile *draft, uint32_t node, const model_interval *interval,
                   uint64_t cpu_ns) {
    tree_at(&draft->tree, node)->raw[CPU] += cpu_ns;
    tree_at(&draft->tree, node)->time[CPU] += cpu_ns;
    bool has_states = draft->profile->processes[interval->process].has_states;
    rows_put(&draft->samples,
             &(draft_sample){.node = node,
                             .state = has_states ? VMS_STATE_RUNNING : MODEL_STATE_UNKNOWN,
                             .holder = MODEL_NONE,
                             .start_ns = interval->start_ns,
                             .end_ns = interval->start_ns + interval->duration_ns,
                             .raw = {[CPU] = cpu_ns},
                             .time = {[CPU] = cpu_ns}});
}

static uint32_t add_foreign_thread(draft_profile *draft, uint32_t process, uint32_t id) {
    uint32_t root = tree_add_root(&draft->tree, draft->threads.count, MODEL_UNKNOWN);
    rows_put(&draft->threads,
             &(model_thread){.id = id,
                             .process = process,
                             .parent = MODEL_NONE,
                             .root = root,
                             .name = FOREIGN_NAME,
                             .start_ns = draft->profile->processes[process].start_ns,
                             .end_ns = MODEL_UNKNOWN,
                             .is_foreign = true});
    return tree_child(&draft->tree, root, draft_phase_id(draft, FOREIGN_NAME));
}

typedef struct process_rows {
    uint32_t root;    /* The root node of the process's first thread, or MODEL_NONE. */
    uint32_t foreign; /* The entry for the threads that the runtime does not own, or MODEL_NONE. */
} process_rows;

void add_outside_cpu(draft_profile *draft) {
    const model *profile = draft->profile;
    const model_interval *intervals = draft->intervals.data;
    const outside_cpu *outside = draft->outside.data;
    g_autofree process_rows *rows = g_new0(process_rows, profile->process_count + 1);
    for (uint32_t p = 0; p < profile->process_count; p++)
        rows[p] = (process_rows){MODEL_NONE, MODEL_NONE};
    ROWS_EACH(const model_thread, thread, &draft->threads)
    rows[thread->process].root = MIN(rows[thread->process].root, thread->root);
    const uint32_t *foreign = draft->foreign_processes.data;
    for (uint32_t p = 0, rank = 0; p < profile->process_count; p++) {
        if (!profile->processes[p].has_foreign_threads)
            continue;
        while (foreign[rank] != profile->processes[p].id)
            rank++;
        rows[p].foreign = add_foreign_thread(draft, p, draft->next_thread_id + rank);
    }

    if (!filter_keeps_state(&profile->filter, VMS_STATE_RUNNING))
        return;
    for (uint32_t i = 0; i < draft->intervals.count; i++) {
        const process_rows *own = &rows[intervals[i].process];
        uint64_t foreign_ns = own->foreign == MODEL_NONE ? 0 : outside[i].other_ns;
        uint64_t profiler_ns = outside[i].profiler_ns + outside[i].other_ns - foreign_ns;
        if (foreign_ns)
            charge(draft, own->foreign, &intervals[i], foreign_ns);
        /* The profiler's time hangs under the first thread's root, but is not that thread's. So a
         * filter on threads leaves it out. */
        if (profiler_ns && own->root != MODEL_NONE && !profile->filter.thread)
            charge(draft, tree_child(&draft->tree, own->root, MODEL_FN_PROFILER), &intervals[i],
                   profiler_ns);
    }
}
