/* The filters on time and state.
 *
 * Samples have moments and states of their own. Other figures belong only to an update of the
 * file, so they count by the part of it that is in the stretch, and are then estimates. Times are
 * cut last, once the profiler's cost is out, so that the stretches of a run add up to the whole. */
#include "read/process.h"

enum {
    TIME_METRICS = 1 << METRIC_WALL | 1 << METRIC_CPU | 1 << METRIC_RAW_WALL | 1 << METRIC_RAW_CPU,
    ALLOC_METRICS = 1 << METRIC_ALLOCS | 1 << METRIC_ALLOC_BYTES,
    LOCK_METRICS = 1 << METRIC_LOCK_WAITS | 1 << METRIC_LOCK_TIME,
    RUNNING_METRICS = 1 << METRIC_CALLS | ALLOC_METRICS | 1 << METRIC_DEOPTS
};

static bool is_partial(double part) { return part > 0 && part < 1; }

void stretch_enter_update(process_reader *reader, uint64_t start_ns, uint64_t end_ns) {
    reader->update_start_ns = start_ns;
    reader->update_end_ns = end_ns;
    reader->part = filter_part(reader->filter, start_ns, end_ns);
    reader->process->splits_an_update |= is_partial(reader->part);
}

void stretch_enter_compacted(process_reader *reader) {
    const model_process *process = reader->process;
    reader->is_compacted = true;
    stretch_enter_update(reader, reader->leg->start_ns, process->start_ns + process->duration_ns);
}

static uint64_t scale(process_reader *reader, uint64_t value, uint32_t metrics) {
    if (value && is_partial(reader->part))
        reader->draft->estimated |= metrics;
    return part_of(value, reader->part);
}

uint64_t stretch_calls(process_reader *reader, uint64_t calls) {
    return filter_keeps_state(reader->filter, VMS_STATE_RUNNING)
               ? scale(reader, calls, 1 << METRIC_CALLS)
               : 0;
}

void stretch_note_time(process_reader *reader, uint32_t node, const uint64_t *time) {
    if (!filter_has_stretch(reader->filter) || !(time[WALL] || time[CPU]))
        return;
    node_portion *portion = rows_add(&reader->portions, &(node_portion){.node = node});
    for (int clock = 0; clock < CLOCKS; clock++) {
        portion->whole[clock] += (double)time[clock];
        portion->inside[clock] += (double)scale(reader, time[clock], TIME_METRICS);
    }
}

bool stretch_keeps_detail(process_reader *reader, draft_detail *detail) {
    uint32_t kind = detail->kind;
    if (kind == DETAIL_LIVE || kind == VMS__DETAIL_PHASE_ESTIMATE)
        return true;
    vms_state state = kind == VMS__DETAIL_AWAIT  ? VMS_STATE_AWAIT
                      : kind != VMS__DETAIL_LOCK ? VMS_STATE_RUNNING
                      : detail->flags            ? VMS_STATE_IDLE
                                                 : VMS_STATE_LOCK;
    if ((kind != VMS__DETAIL_DURATION && !filter_keeps_state(reader->filter, state)) ||
        (state == VMS_STATE_IDLE && reader->filter->hide_idle))
        return false;
    uint32_t metrics = kind == VMS__DETAIL_SAMPLE  ? 1 << METRIC_SAMPLES
                       : kind == VMS__DETAIL_ALLOC ? ALLOC_METRICS
                       : kind == VMS__DETAIL_LOCK  ? LOCK_METRICS
                       : kind == VMS__DETAIL_AWAIT ? 1 << METRIC_AWAIT
                       : kind >= VMS__DETAIL_JIT   ? 1 << METRIC_DEOPTS
                                                   : 0;
    uint64_t whole_count = detail->count;
    detail->count = scale(reader, detail->count, metrics);
    /* Percentiles come from the mean duration in each bucket, so the amount is scaled by the
     * rounded count, which keeps that mean. */
    detail->amount = kind == VMS__DETAIL_DURATION && is_partial(reader->part)
                         ? in_proportion(detail->amount, detail->count, whole_count)
                         : scale(reader, detail->amount, metrics);
    return reader->part >= 1 || detail->count || detail->amount;
}

/* The part of a node's time outside samples that is in the stretch. An estimated phase has the same
 * part as its caller. */
static double part_of_rest(const process_reader *reader, uint32_t node, int clock) {
    if (reader->filter->states)
        return 0;
    const uint32_t nodes[] = {node, tree_at(&reader->draft->tree, node)->parent};
    for (size_t i = 0; i < G_N_ELEMENTS(nodes); i++) {
        const node_portion *portion = rows_find(&reader->portions, &nodes[i]);
        if (portion && portion->whole[clock] > 0)
            return portion->inside[clock] / portion->whole[clock];
    }
    const model_process *process = reader->process;
    return filter_part(reader->filter, process->start_ns, process->start_ns + process->duration_ns);
}

static void cut_samples(process_reader *reader) {
    const model_filter *filter = reader->filter;
    row_set *samples = &reader->draft->samples;
    uint32_t kept = reader->first_sample;
    EACH_OWN_SAMPLE(sample, reader) {
        double part = filter_part(filter, sample->start_ns, sample->end_ns);
        if (part <= 0 || !filter_keeps_state(filter, sample->state))
            continue;
        sample->start_ns = filter_clamp(filter, sample->start_ns);
        sample->end_ns = filter_clamp(filter, sample->end_ns);
        sample->count = part_of(sample->count, part);
        draft_node *node = tree_at(&reader->draft->tree, sample->node);
        for (int clock = 0; clock < CLOCKS; clock++) {
            node->raw[clock] += sample->raw[clock] = part_of(sample->raw[clock], part);
            node->time[clock] += sample->time[clock] = part_of(sample->time[clock], part);
        }
        *(draft_sample *)rows_at(samples, kept++) = *sample;
    }
    rows_truncate(samples, kept);
}

/* Gives (profiler) only the cost that was taken out of the time that the filter keeps. */
static void recount_cost(process_reader *reader) {
    draft_tree *tree = &reader->draft->tree;
    uint32_t end = tree->nodes.count;
    for (uint32_t n = reader->first_node; n < end; n++) {
        draft_node *node = tree_at(tree, n);
        for (int clock = 0; clock < CLOCKS && node->function == MODEL_FN_PROFILER; clock++)
            node->time[clock] = node->raw[clock];
    }
    for (uint32_t n = reader->first_node; n < end; n++)
        for (int clock = 0; clock < CLOCKS; clock++) {
            draft_node node = *tree_at(tree, n);
            if (node.function == MODEL_FN_PROFILER || node.raw[clock] <= node.time[clock])
                continue;
            uint32_t profiler = child_of(reader, n, MODEL_FN_PROFILER);
            tree_at(tree, profiler)->time[clock] += node.raw[clock] - node.time[clock];
        }
}

void stretch_cut_times(process_reader *reader) {
    if (!filter_has_stretch(reader->filter) && !reader->filter->states)
        return;
    draft_tree *tree = &reader->draft->tree;
    EACH_OWN_SAMPLE(sample, reader) {
        draft_node *node = tree_at(tree, sample->node);
        for (int clock = 0; clock < CLOCKS; clock++) {
            node->raw[clock] -= sample->raw[clock];
            node->time[clock] -= sample->time[clock];
        }
    }
    for (uint32_t n = reader->first_node; n < tree->nodes.count; n++) {
        draft_node *node = tree_at(tree, n);
        for (int clock = 0; clock < CLOCKS; clock++) {
            double part = node->raw[clock] ? part_of_rest(reader, n, clock) : 0;
            node->raw[clock] = part_of(node->raw[clock], part);
            node->time[clock] = part_of(node->time[clock], part);
        }
    }
    cut_samples(reader);
    recount_cost(reader);
    /* The clock was read exactly, but only samples say when, and in which state. */
    if (is_timed_exactly(reader->process) && reader->process->has_lines)
        reader->draft->estimated |= TIME_METRICS;
}

/* CPU use is uneven within an update, so the process's CPU time in the stretch is worked out again
 * from its samples. */
static void recount_cpu(process_reader *reader, uint32_t id) {
    draft_profile *draft = reader->draft;
    model_interval *interval = rows_at(&draft->intervals, id);
    const outside_cpu *outside = rows_at(&draft->outside, id);
    reader->process->cpu_ns -= interval->cpu_ns;
    interval->cpu_ns = outside->profiler_ns + outside->other_ns;
    for (uint32_t i = reader->first_activity; i < draft->activities.count; i++) {
        const model_activity *activity = rows_at(&draft->activities, i);
        interval->cpu_ns += activity->interval == id ? activity->cpu_ns : 0;
    }
    reader->process->cpu_ns += interval->cpu_ns;
}

static void add_note(process_reader *reader, const char *text) {
    rows_put(&reader->draft->notes, &(model_note){.text = draft_intern(reader->draft, text),

                                                  .process = reader->id});
}

void stretch_cut_process(process_reader *reader) {
    const model_filter *filter = reader->filter;
    model_process *process = reader->process;
    if (!filter_keeps_state(filter, VMS_STATE_RUNNING))
        process->measured &= ~(uint32_t)RUNNING_METRICS;
    if (!filter_keeps_state(filter, VMS_STATE_LOCK) && !filter_keeps_state(filter, VMS_STATE_IDLE))
        process->measured &= ~(uint32_t)LOCK_METRICS;
    if (!filter_keeps_state(filter, VMS_STATE_AWAIT))
        process->measured &= ~(1U << METRIC_AWAIT);
    if (!filter_has_stretch(filter))
        return;

    uint64_t end_ns = process->start_ns + process->duration_ns;
    uint32_t end = reader->draft->intervals.count;
    if (process->has_lines && !filter->states && end > reader->first_interval) {
        if (filter->from_ns > process->start_ns)
            recount_cpu(reader, reader->first_interval);
        if (filter_clamp(filter, end_ns) < end_ns)
            recount_cpu(reader, end - 1);
    }
    process->duration_ns = filter_clamp(filter, end_ns) - filter_clamp(filter, process->start_ns);
    const draft_profile *draft = reader->draft;
    if (process->splits_an_update &&
        (draft->estimated || draft->counters.count || draft->buckets.count || draft->frees.count))
        add_note(reader,
                 "--from or --to falls between two updates of the file. What is only counted for "
                 "each update, such as calls, allocations and counters, is an estimate.");
}
