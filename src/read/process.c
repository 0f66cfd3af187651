#include "read/process.h"

static void read_ring(process_reader *reader, vms__span payload) {
    vms__span row = vms__take_span(&payload);
    reader->process->ring_file = take_name(reader, &row);
}

static void read_end(process_reader *reader, vms__span payload) {
    vms__span row = vms__take_span(&payload);
    uint64_t time_ns = vms__take_number(&row);
    reader->process->duration_ns = MAX(reader->process->duration_ns, time_ns);
    reader->process->ended_cleanly = true;
}

/* An id may be defined after its first use, so a stream is read in passes. */
typedef enum read_pass { PASS_NAMES, PASS_TREE, PASS_FIGURES, PASSES } read_pass;

typedef void (*chunk_reader)(process_reader *reader, vms__span payload);

static const chunk_reader readers[PASSES][VMS__CHUNK_END + 1] = {
    [PASS_NAMES] = {[VMS__CHUNK_META] = read_meta,
                    [VMS__CHUNK_NOTES] = read_notes,
                    [VMS__CHUNK_THREADS] = read_threads,
                    [VMS__CHUNK_CENSUS] = read_census_head,
                    [VMS__CHUNK_RING] = read_ring,
                    [VMS__CHUNK_END] = read_end},
    [PASS_TREE] = {[VMS__CHUNK_NODES] = read_nodes},
    [PASS_FIGURES] = {[VMS__CHUNK_INTERVAL] = read_intervals,
                      [VMS__CHUNK_METRICS] = read_metrics,
                      [VMS__CHUNK_DETAILS] = read_details,
                      [VMS__CHUNK_COLLECTIONS] = read_collections,
                      [VMS__CHUNK_FREES] = read_frees,
                      [VMS__CHUNK_CENSUS] = read_census,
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
    else if (type <= VMS__CHUNK_END && readers[pass][type])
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

/* Samples only say how a function's time divides, so their weights become parts of that time. */
static void fit_samples_to_times(process_reader *reader) {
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

/* With the stream's header lost, the figures themselves show what was recorded. */
static vms_features features_seen(const process_reader *reader) {
    const draft_profile *draft = reader->draft;
    vms_features features = 0;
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

static uint64_t tick_length(const model_process *process) {
    if (process->exact_clock && (process->features & VMS_RECORD_CALLS))
        return 0;
    if (process->ticks)
        return (process->duration_ns - MIN(process->paused_ns, process->duration_ns)) /
               process->ticks;
    return process->rate ? 1000000000 / process->rate : 0;
}

static void finish_process(process_reader *reader, bool has_header) {
    draft_profile *draft = reader->draft;
    model_process *process = reader->process;
    if (!has_header)
        process->features = process->supported = features_seen(reader);
    process->measured = metrics_measured(process->features);
    if (process->host_flags & VMS_HOST_GC_ESTIMATED) {
        uint32_t collector = draft_phase_id(draft, "(gc)");
        draft_function_at(draft, collector)->estimated = true;
    }

    uint64_t tick_ns = tick_length(process);
    ROWS_EACH(const local_thread, local, &reader->threads) {
        model_thread *thread = rows_at(&draft->threads, local->thread);
        bool by_samples = local->samples && !(process->features & VMS_RECORD_CALLS);
        thread->tick_ns = by_samples ? local->sampled_ns / local->samples : tick_ns;
    }
    move_estimated_phases(reader);
    take_out_cost(reader, tick_ns);
    fit_samples_to_times(reader);
}

void read_process(draft_profile *draft, uint32_t process, const file_stream *stream,
                  void (*after_chunk)(void *context, const vms__chunk *chunk), void *context) {
    process_reader reader = {.draft = draft,
                             .process = &draft->profile->processes[process],
                             .id = process,
                             .first_node = draft->tree.nodes.count,
                             .first_detail = draft->details.count,
                             .first_interval = draft->intervals.count,
                             .costs = costs_at_start(stream),
                             .threads = KEYED_ROWS(local_thread, id, &draft->index->spent)};
    names_begin(&reader);
    memory_begin(&reader);
    sites_begin(&reader);
    for (read_pass pass = 0; pass < PASSES; pass++) {
        if (pass == PASS_FIGURES)
            list_censuses(&reader);
        ROWS_EACH(const vms__chunk, chunk, &stream->chunks) {
            if (limits_fit(draft->index))
                read_chunk(&reader, pass, chunk);
            if (pass == PASS_FIGURES)
                after_chunk(context, chunk);
        }
    }
    sites_end(&reader);
    threads_end(&reader);
    if (limits_fit(draft->index))
        finish_process(&reader, stream_chunk(stream, VMS__CHUNK_STREAM));
    names_end(&reader);
    rows_clear(&reader.censuses);
    rows_clear(&reader.threads);
}
