#include "read/process.h"

static void read_ring(process_reader *reader, vms__span payload) {
    vms__span row = vms__take_span(&payload);
    reader->process->ring_file = take_name(reader, &row);
}

static void read_end(process_reader *reader, vms__span payload) {
    vms__span row = vms__take_span(&payload);
    uint64_t time_ns = reader->leg->start_ns - reader->process->start_ns + vms__take_number(&row);
    reader->process->duration_ns = MAX(reader->process->duration_ns, time_ns);
    uint64_t reason = vms__take_number(&row);
    reader->process->ended_cleanly = reason != VMS__END_TAKEN_BACK;
    reader->process->was_killed = reason == VMS__END_SIGNAL;
}

/* An id may be defined after its first use, so a stream is read in passes. */
typedef enum read_pass { PASS_NAMES, PASS_TREE, PASS_PLACES, PASS_FIGURES, PASSES } read_pass;

typedef void (*chunk_reader)(process_reader *reader, vms__span payload);

static const chunk_reader readers[PASSES][VMS__CHUNK_SYMBOLS] = {
    [PASS_NAMES] = {[VMS__CHUNK_META] = read_meta,
                    [VMS__CHUNK_NOTES] = read_notes,
                    [VMS__CHUNK_THREADS] = read_threads,
                    [VMS__CHUNK_CENSUS] = read_census_head,
                    [VMS__CHUNK_ADDRESSES] = read_addresses,
                    [VMS__CHUNK_COLLECTIONS] = number_collections,
                    [VMS__CHUNK_RING] = read_ring,
                    [VMS__CHUNK_END] = read_end},
    [PASS_TREE] = {[VMS__CHUNK_NODES] = read_nodes},
    [PASS_PLACES] = {[VMS__CHUNK_PLACES] = read_places, [VMS__CHUNK_INSTANCES] = list_instances},
    [PASS_FIGURES] = {[VMS__CHUNK_INTERVAL] = read_intervals,
                      [VMS__CHUNK_METRICS] = read_metrics,
                      [VMS__CHUNK_SAMPLES] = read_samples,
                      [VMS__CHUNK_DETAILS] = read_details,
                      [VMS__CHUNK_INSTANCES] = read_instance_waits,
                      [VMS__CHUNK_STALLS] = read_stalls,
                      [VMS__CHUNK_COLLECTIONS] = read_collections,
                      [VMS__CHUNK_FREES] = read_frees,
                      [VMS__CHUNK_CENSUS] = read_census,
                      [VMS__CHUNK_HOLDERS] = read_holders,
                      [VMS__CHUNK_COUNTERS] = read_counters,
                      [VMS__CHUNK_HISTOGRAMS] = read_histogram,
                      [VMS__CHUNK_SITES] = read_sites,
                      [VMS__CHUNK_LOSSES] = read_losses}};

static void read_chunk(process_reader *reader, read_pass pass, const vms__chunk *chunk) {
    vms__chunk_type type = chunk->header.type;
    if (pass == PASS_NAMES && (type == VMS__CHUNK_FUNCTIONS || type == VMS__CHUNK_LABELS ||
                               type == VMS__CHUNK_TIERS || type == VMS__CHUNK_OBSERVATIONS))
        read_definitions(reader, type, chunk->payload);
    else if (pass == PASS_NAMES && type == VMS__CHUNK_SOURCES)
        read_sources(reader, chunk->payload);
    else if (type < VMS__CHUNK_SYMBOLS && readers[pass][type])
        readers[pass][type](reader, chunk->payload);
}

static draft_detail *detail_at(const process_reader *reader, uint32_t detail) {
    return rows_at(&reader->draft->details, detail);
}

/* Moves time that a VM says was hidden work, such as collecting, into a child of its own. */
static void move_estimated_phases(process_reader *reader) {
    draft_profile *draft = reader->draft;
    for (uint32_t i = reader->first_detail; i < draft->details.count; i++) {
        const draft_detail *detail = detail_at(reader, i);
        if (detail->kind != VMS__DETAIL_PHASE_ESTIMATE)
            continue;
        uint32_t phase = child_of(reader, detail->node, detail->function);
        uint64_t claimed[CLOCKS] = {[WALL] = detail->amount, [CPU] = detail->count};
        for (int clock = 0; clock < CLOCKS; clock++) {
            uint64_t moved = MIN(claimed[clock], tree_at(&draft->tree, detail->node)->raw[clock]);
            tree_at(&draft->tree, detail->node)->raw[clock] -= moved;
            tree_at(&draft->tree, phase)->raw[clock] += moved;
        }
        draft_function_at(draft, detail->function)->estimated = true;
    }
}

typedef struct sampled_function {
    uint32_t function;
    uint64_t sampled_ns;
    uint64_t self_ns;
} sampled_function;

static sampled_function sampled_key(const process_reader *reader, uint32_t node) {
    return (sampled_function){.function = tree_at(&reader->draft->tree, node)->function};
}

/* A sample that is stored as a detail says only how a function's time divides. So this scales such
 * samples to add up to that time. */
static void fit_details_to_times(process_reader *reader) {
    draft_profile *draft = reader->draft;
    g_auto(row_set) functions = KEYED_ROWS(sampled_function, function, NULL);
    for (uint32_t i = reader->first_detail; i < draft->details.count; i++)
        if (detail_at(reader, i)->kind == VMS__DETAIL_SAMPLE) {
            sampled_function key = sampled_key(reader, detail_at(reader, i)->node);
            sampled_function *sums = rows_add(&functions, &key);
            sums->sampled_ns += detail_at(reader, i)->amount;
        }
    for (uint32_t n = reader->first_node; functions.count && n < draft->tree.nodes.count; n++) {
        sampled_function key = sampled_key(reader, n), *sums = rows_find(&functions, &key);
        if (sums)
            sums->self_ns += tree_at(&draft->tree, n)->time[WALL];
    }
    for (uint32_t i = reader->first_detail; i < draft->details.count; i++) {
        draft_detail *detail = detail_at(reader, i);
        if (detail->kind != VMS__DETAIL_SAMPLE)
            continue;
        sampled_function key = sampled_key(reader, detail->node);
        const sampled_function *sums = rows_find(&functions, &key);
        detail->amount = in_proportion(sums->self_ns, detail->amount, sums->sampled_ns);
    }
}

/* For a stream whose header is lost: the features that its figures show to have been recorded. */
static vms_features features_seen(const process_reader *reader) {
    const draft_profile *draft = reader->draft;
    vms_features features = first_own_sample(reader) ? VMS_RECORD_SAMPLES : 0;
    for (uint32_t n = reader->first_node; n < draft->tree.nodes.count; n++) {
        const draft_node *node = tree_at(&draft->tree, n);
        if (node->calls && draft_function_at(draft, node->function)->kind != VMS_KIND_PHASE)
            features |= VMS_RECORD_CALLS;
    }
    for (uint32_t i = reader->first_detail; i < draft->details.count; i++) {
        uint32_t kind = detail_at(reader, i)->kind;
        features |= kind == VMS__DETAIL_SAMPLE  ? VMS_RECORD_SAMPLES
                    : kind == VMS__DETAIL_ALLOC ? VMS_RECORD_ALLOC
                    : kind == VMS__DETAIL_LOCK  ? VMS_RECORD_LOCKS
                    : kind == DETAIL_LIVE       ? VMS_RECORD_LIVE
                    : kind >= VMS__DETAIL_JIT   ? VMS_RECORD_JIT
                                                : 0;
    }
    return features;
}

/* The live metrics are left out, since they depend on which censuses are chosen. */
static uint32_t metrics_measured(vms_features features) {
    static const vms_features sources[METRIC_COUNT] = {[METRIC_CALLS] = VMS_RECORD_CALLS,
                                                       [METRIC_WALL] = UINT32_MAX,
                                                       [METRIC_CPU] = UINT32_MAX,
                                                       [METRIC_RAW_WALL] = UINT32_MAX,
                                                       [METRIC_RAW_CPU] = UINT32_MAX,
                                                       [METRIC_SAMPLES] = VMS_RECORD_SAMPLES,
                                                       [METRIC_ALLOCS] = VMS_RECORD_ALLOC,
                                                       [METRIC_ALLOC_BYTES] = VMS_RECORD_ALLOC,
                                                       [METRIC_LOCK_WAITS] = VMS_RECORD_LOCKS,
                                                       [METRIC_LOCK_TIME] = VMS_RECORD_LOCKS,
                                                       [METRIC_DEOPTS] = VMS_RECORD_JIT};
    uint32_t measured = 0;
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (features & sources[metric])
            measured |= 1U << metric;
    return measured;
}

static uint64_t tick_length(const process_reader *reader) {
    const model_process *process = reader->process;
    if (is_timed_exactly(process))
        return 0;
    if (reader->whole_ticks)
        return (process->duration_ns - MIN(reader->whole_paused_ns, process->duration_ns)) /
               reader->whole_ticks;
    return process->rate ? 1000000000 / process->rate : 0;
}

/* Sets each thread's `tick_ns`, and returns the same figure for the whole process. */
static uint64_t set_tick_lengths(process_reader *reader) {
    const model_process *process = reader->process;
    bool by_samples =
        process->has_lines ? !is_timed_exactly(process) : !(process->features & VMS_RECORD_CALLS);
    uint64_t tick_ns = tick_length(reader), samples = 0, sampled_ns = 0;
    ROWS_EACH(const local_thread, local, &reader->threads) {
        model_thread *thread = rows_at(&reader->draft->threads, local->thread);
        thread->tick_ns =
            by_samples && local->samples ? local->sampled_ns / local->samples : tick_ns;
        samples += local->samples;
        sampled_ns += local->sampled_ns;
    }
    return by_samples && process->has_lines && samples ? sampled_ns / samples : tick_ns;
}

static void finish_process(process_reader *reader, bool has_header) {
    draft_profile *draft = reader->draft;
    model_process *process = reader->process;
    if (!has_header)
        process->features = process->supported = features_seen(reader);
    process->measured = metrics_measured(process->features) | (uint32_t)process->has_tasks
                                                                  << METRIC_AWAIT;
    process->unseen_jit &= ~reader->jit_kinds;
    if ((process->unseen_jit & MODEL_JIT_DEOPTS) == MODEL_JIT_DEOPTS)
        process->measured &= ~(1U << METRIC_DEOPTS);
    if (process->host_flags & VMS_HOST_GC_ESTIMATED) {
        uint32_t collector = draft_phase_id(draft, "(gc)");
        draft_function_at(draft, collector)->estimated = true;
    }

    process->has_lines = first_own_sample(reader) && !reader->has_sample_details;
    /* A VM that takes samples by itself has counted them in its details. */
    if (reader->has_sample_details || !(process->features & VMS_RECORD_SAMPLES))
        EACH_OWN_SAMPLE(sample, reader) sample->count = 0;

    process->has_foreign_threads =
        find_foreign_threads(draft, process->id, reader->whole_cpu_ns, reader->whole_other_ns);
    move_estimated_phases(reader);
    take_out_cost(reader, set_tick_lengths(reader));
    fit_samples(reader);
    find_idleness(reader);
    find_startup(reader);
    stretch_cut_times(reader);
    leave_out_idleness(reader);
    fit_details_to_times(reader);
    if (!is_timed_exactly(process) || reader->filter->states)
        add_sampled_activities(reader);

    uint64_t end_ns = process->start_ns + process->duration_ns;
    draft->profile->whole_duration_ns = MAX(draft->profile->whole_duration_ns, end_ns);
    /* A program that overlaps its successor was not replaced: two VMs may share one process. */
    if (process->successor_ns < end_ns)
        process->successor_ns = MODEL_UNKNOWN;
    stretch_cut_process(reader);
}

/* Reads one stream of the process. Each stream has ids of its own, except for threads. */
static void read_leg(process_reader *reader,
                     void (*after_chunk)(void *context, const vms__chunk *chunk), void *context) {
    stream_index *index = reader->draft->index;
    const file_stream *stream = reader->leg->stream;
    reader->costs = costs_at_start(stream);
    reader->instances = KEYED_ROWS(known_instance, serial, &index->spent);
    reader->process->ended_cleanly = reader->is_compacted = false;
    stretch_enter_update(reader, reader->leg->start_ns, reader->leg->start_ns);
    names_begin(reader);
    memory_begin(reader);
    sites_begin(reader);
    for (read_pass pass = 0; pass < PASSES; pass++) {
        if (pass == PASS_FIGURES)
            list_censuses(reader);
        ROWS_EACH(const vms__chunk, chunk, &stream->chunks) {
            if (limits_fit(index))
                read_chunk(reader, pass, chunk);
            if (pass == PASS_FIGURES)
                after_chunk(context, chunk);
        }
    }
    sites_end(reader);
    threads_end(reader);
    names_end(reader);
    rows_clear(&reader->censuses);
    rows_clear(&reader->instances);
}

void read_process(draft_profile *draft, uint32_t process, const process_legs *legs,
                  void (*after_chunk)(void *context, const vms__chunk *chunk), void *context) {
    process_reader reader = {.draft = draft,
                             .process = &draft->profile->processes[process],
                             .id = process,
                             .first_node = draft->tree.nodes.count,
                             .first_detail = draft->details.count,
                             .first_interval = draft->intervals.count,
                             .first_sample = draft->samples.count,
                             .first_activity = draft->activities.count,
                             .filter = &draft->profile->filter,
                             .portions = KEYED_ROWS(node_portion, node, &draft->index->spent),
                             .said = KEYED_ROWS(said_texts, second, &draft->index->spent),
                             .string_functions = ROWS(uint32_t, &draft->index->spent),
                             .threads = KEYED_ROWS(local_thread, id, &draft->index->spent)};
    idleness_begin(&reader);
    legs_compare(&reader, legs);
    for (uint32_t i = 0; i < legs->count; i++) {
        reader.leg = &legs->first[i];
        if (i)
            leg_follow_on(&reader);
        read_leg(&reader, after_chunk, context);
    }
    if (limits_fit(draft->index))
        finish_process(&reader, stream_chunk(legs->first->stream, VMS__CHUNK_STREAM));
    rows_clear(&reader.waits);
    rows_clear(&reader.portions);
    rows_clear(&reader.said);
    rows_clear(&reader.string_functions);
    rows_clear(&reader.threads);
}

void skip_process(draft_profile *draft, uint32_t id, const process_legs *legs) {
    g_auto(row_set) threads = KEYED_ROWS(local_thread, id, &draft->index->spent);
    uint64_t cpu_ns = 0, other_ns = 0;
    for (uint32_t i = 0; i < legs->count; i++)
        ROWS_EACH(const vms__chunk, chunk, &legs->first[i].stream->chunks) {
            vms__span payload = chunk->payload, row;
            while (chunk->header.type == VMS__CHUNK_THREADS && limits_fit(draft->index) &&
                   vms__take_row(&payload, &row))
                rows_put(&threads, &(local_thread){.id = vms__take_number(&row)});
            while (chunk->header.type == VMS__CHUNK_INTERVAL && vms__take_row(&payload, &row)) {
                stored_interval interval = decode_interval(row);
                cpu_ns += interval.cpu_ns;
                other_ns += interval.other_ns;
            }
        }
    draft->next_thread_id += threads.count;
    find_foreign_threads(draft, id, cpu_ns, other_ns);
}
