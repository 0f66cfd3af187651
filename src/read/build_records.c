/* Sorts the draft's details into the model's records, and hands over the records that are ready. */
#include <string.h>

#include "read/build.h"

typedef struct record_sets {
    draft_profile *draft;
    bool hide_library;
    row_set allocations, live, holders, locks, jit_events, awaits, spawns, durations;
    uint32_t last_record; /* The record that the last detail went into. */
} record_sets;

/* Where a detail happened, in the model's ids. */
typedef struct origin {
    uint32_t node;
    uint32_t frame;
    uint32_t function;
    uint32_t line;
} origin;

/* The origin of a detail that belongs to the innermost script frame which the filters show. */
static origin script_origin(record_sets *sets, const draft_detail *detail, const node_fate *fate,
                            uint32_t frame) {
    const model *profile = sets->draft->profile;
    bool has_own_line = detail->line && !fate->script_hidden && detail->kind != VMS__DETAIL_LOCK;
    return (origin){fate->node, frame,
                    fate->script == MODEL_NONE ? profile->nodes[fate->node].function
                                               : draft_keep_function(sets->draft, fate->script),
                    has_own_line ? detail->line : model_script_frame(profile, frame)->line};
}

/* The function that the detail names, or else the running one. */
static origin named_origin(record_sets *sets, const draft_detail *detail, const node_fate *fate,
                           uint32_t frame) {
    draft_profile *draft = sets->draft;
    if (detail->function == MODEL_NONE)
        return (origin){fate->node, frame, draft->profile->nodes[fate->node].function,
                        fate->hidden ? 0 : detail->line};
    if (sets->hide_library && fate->hidden && draft_function_at(draft, detail->function)->library)
        return (origin){fate->node, frame, script_origin(sets, detail, fate, frame).function, 0};
    return (origin){fate->node, frame, draft_keep_function(draft, detail->function), detail->line};
}

static void add_self(record_sets *sets, model_metric_id metric, origin at, uint64_t value) {
    model_metric *values = &sets->draft->profile->metrics[metric];
    values->node_self[at.node] += value;
    if (values->frame_self != values->node_self)
        values->frame_self[at.frame] += value;
}

/* Adds a sample that is stored as a detail. It has only its innermost line, and only wall time. */
static void add_sample(record_sets *sets, const draft_detail *detail, origin at) {
    add_self(sets, METRIC_SAMPLES, at, detail->count);
    if (sets->draft->profile->nodes[at.node].function == MODEL_FN_PROFILER)
        return;
    model_line *line = rows_add(
        &sets->draft->lines, &(model_line){.function = at.function,
                                           .line = at.line,
                                           .wall = {0, MODEL_UNKNOWN, MODEL_UNKNOWN},
                                           .cpu = {MODEL_UNKNOWN, MODEL_UNKNOWN, MODEL_UNKNOWN}});
    line->samples += detail->count;
    line->wall.self_ns += detail->amount;
}

static void add_allocation(record_sets *sets, const draft_detail *detail, origin at) {
    const model_process *process = model_process_of(sets->draft->profile, at.node);
    bool reports_replaced = process->host_flags & VMS_HOST_REPLACED;
    model_allocation *sums = rows_add(
        &sets->allocations,
        &(model_allocation){.type = detail->label,
                            .tier = detail->tier,
                            .node = at.node,
                            .function = at.function,
                            .line = at.line,
                            .estimated = process->alloc_rate > 0 || process->splits_an_update,
                            .replaced = reports_replaced ? 0 : MODEL_UNKNOWN});
    sets->last_record = rows_index(&sets->allocations, sums);
    if (detail->flags) {
        sums->replaced = detail->count + (sums->replaced == MODEL_UNKNOWN ? 0 : sums->replaced);
        return;
    }
    sums->count += detail->count;
    sums->bytes += detail->amount;
    add_self(sets, METRIC_ALLOCS, at, detail->count);
    add_self(sets, METRIC_ALLOC_BYTES, at, detail->amount);
}

static void add_holder(record_sets *sets, const draft_detail *detail, origin at) {
    model_holder key = {.type = detail->label,
                        .chain = detail->chain,
                        .process = detail->census,
                        .function = at.function,
                        .line = at.line};
    model_holder *sums = rows_add(&sets->holders, &key);
    sums->count += detail->count;
    sums->bytes += detail->amount;
}

static void add_live(record_sets *sets, const draft_detail *detail, origin at, bool in_startup) {
    if (detail->chain) {
        add_holder(sets, detail, at);
        return;
    }
    model *profile = sets->draft->profile;
    model_census *census = &profile->censuses[detail->census];
    bool knows_mutability = profile->processes[census->process].host_flags & VMS_HOST_MUTABILITY;
    model_live key = {.type = detail->label,
                      .census = detail->census,
                      .node = at.node,
                      .function = at.function,
                      .line = at.line,
                      .mutability = detail->flags & VMS__LIVE_MUTABLE ? MODEL_MUTABLE
                                    : knows_mutability                ? MODEL_IMMUTABLE
                                                                      : MODEL_MAYBE_MUTABLE,
                      .inherited = (detail->flags & VMS__LIVE_INHERITED) != 0,
                      .in_startup = in_startup && sets->draft->keeps_increments};
    model_live *sums = rows_add(&sets->live, &key);
    sums->count += detail->count;
    sums->bytes += detail->amount;
    census->count += detail->count;
    census->bytes += detail->amount;
    if (census->in_metrics && at.node != MODEL_NONE) {
        add_self(sets, METRIC_LIVE, at, detail->count);
        add_self(sets, METRIC_LIVE_BYTES, at, detail->amount);
    }
}

static void add_lock(record_sets *sets, const draft_detail *detail, origin at) {
    const model *profile = sets->draft->profile;
    model_lock key = {.lock = detail->label,
                      .node = at.node,
                      .function = at.function,
                      .line = at.line,
                      .own_function = MODEL_NONE,
                      .idle = detail->flags};
    const model_frame *blamed = &profile->frames[profile->frames[at.frame].blamed];
    uint32_t function = profile->nodes[blamed->node].function;
    if (model_is_own(rows_at(&sets->draft->model_functions, function))) {
        key.own_function = function;
        key.own_line = blamed->line;
    }
    model_lock *sums = rows_add(&sets->locks, &key);
    sets->last_record = rows_index(&sets->locks, sums);
    sums->waits += detail->count;
    sums->wait_ns += detail->amount;
    add_self(sets, METRIC_LOCK_WAITS, at, detail->count);
    add_self(sets, METRIC_LOCK_TIME, at, detail->amount);
}

static void add_jit_event(record_sets *sets, const draft_detail *detail, origin at) {
    model_jit_event key = {.reason = detail->label,
                           .tier = detail->tier,
                           .kind = (vms_jit_kind)(detail->kind - VMS__DETAIL_JIT),
                           .node = at.node,
                           .function = at.function,
                           .line = at.line,
                           .cause_function =
                               draft_keep_function(sets->draft, detail->cause_function),
                           .cause_line = detail->cause_line};
    model_jit_event *sums = rows_add(&sets->jit_events, &key);
    sets->last_record = rows_index(&sets->jit_events, sums);
    sums->count += detail->count;
    sums->time_ns += detail->amount;
    if (key.kind == VMS_JIT_DEOPT_ONE || key.kind == VMS_JIT_DEOPT_ALL)
        add_self(sets, METRIC_DEOPTS, at, detail->count);
}

static void add_await(record_sets *sets, const draft_detail *detail, origin at) {
    model_await *sums = rows_add(&sets->awaits, &(model_await){.frame = at.frame});
    sets->last_record = rows_index(&sets->awaits, sums);
    sums->waits += detail->count;
    sums->time_ns += detail->amount;
    add_self(sets, METRIC_AWAIT, at, detail->amount);
}

static void add_spawn(record_sets *sets, const draft_detail *detail, uint32_t frame) {
    model_spawn key = {.frame = frame, .entry = draft_keep_function(sets->draft, detail->function)};
    model_spawn *sums = rows_add(&sets->spawns, &key);
    sums->count += detail->count;
}

static void add_duration(record_sets *sets, const draft_detail *detail, uint32_t node) {
    model_duration key = {.node = node,
                          .region = draft_keep_function(sets->draft, detail->function),
                          .bucket = detail->line};
    model_duration *sums = rows_add(&sets->durations, &key);
    sets->last_record = rows_index(&sets->durations, sums);
    sums->count += detail->count;
    sums->time_ns += detail->amount;
}

static void add_record(record_sets *sets, const draft_detail *detail, const node_fate *fate,
                       uint32_t frame) {
    if (detail->kind == VMS__DETAIL_SAMPLE)
        add_sample(sets, detail, named_origin(sets, detail, fate, frame));
    else if (detail->kind == VMS__DETAIL_ALLOC)
        add_allocation(sets, detail, script_origin(sets, detail, fate, frame));
    else if (detail->kind == DETAIL_LIVE)
        add_live(sets, detail, script_origin(sets, detail, fate, frame), fate->in_startup);
    else if (detail->kind == VMS__DETAIL_LOCK)
        add_lock(sets, detail, script_origin(sets, detail, fate, frame));
    else if (detail->kind == VMS__DETAIL_AWAIT)
        add_await(sets, detail, script_origin(sets, detail, fate, frame));
    else if (detail->kind == VMS__DETAIL_TASK)
        add_spawn(sets, detail, frame);
    else if (detail->kind == VMS__DETAIL_DURATION)
        add_duration(sets, detail, fate->node);
    else if (detail->kind >= VMS__DETAIL_JIT)
        add_jit_event(sets, detail, named_origin(sets, detail, fate, frame));
}

static void sort_out_details(draft_profile *draft, const selection *chosen) {
    model *profile = draft->profile;
    record_sets sets = {.draft = draft,
                        .hide_library = chosen->hide_library,
                        .allocations = KEYED_ROWS(model_allocation, line, NULL),
                        .live = KEYED_ROWS(model_live, in_startup, NULL),
                        .holders = KEYED_ROWS(model_holder, line, NULL),
                        .locks = KEYED_ROWS(model_lock, idle, NULL),
                        .awaits = KEYED_ROWS(model_await, frame, NULL),
                        .spawns = KEYED_ROWS(model_spawn, entry, NULL),
                        .durations = KEYED_ROWS(model_duration, bucket, NULL),
                        .jit_events = KEYED_ROWS(model_jit_event, cause_line, NULL)};
    g_autofree uint32_t *records = g_new(uint32_t, draft->details.count + 1);
    ROWS_EACH(const draft_detail, detail, &draft->details) {
        if (detail->node == MODEL_NONE && !chosen->narrowed)
            add_live(&sets, detail, (origin){MODEL_NONE, MODEL_NONE, MODEL_NONE, 0}, false);
        if (detail->node != MODEL_NONE && chosen->fates[detail->node].node != MODEL_NONE)
            add_record(&sets, detail, &chosen->fates[detail->node],
                       chosen->detail_frames[rows_index(&draft->details, detail)]);
        records[rows_index(&draft->details, detail)] = sets.last_record;
    }
    build_increments(draft, chosen, records);
    profile->allocations = rows_steal(&sets.allocations, &profile->allocation_count);
    profile->live = rows_steal(&sets.live, &profile->live_count);
    profile->holders = rows_steal(&sets.holders, &profile->holder_count);
    profile->locks = rows_steal(&sets.locks, &profile->lock_count);
    profile->awaits = rows_steal(&sets.awaits, &profile->await_count);
    profile->spawns = rows_steal(&sets.spawns, &profile->spawn_count);
    profile->durations = rows_steal(&sets.durations, &profile->duration_count);
    profile->jit_events = rows_steal(&sets.jit_events, &profile->jit_event_count);
}

static int by_interval(const void *a, const void *b, G_GNUC_UNUSED void *context) {
    return order_of(((const model_activity *)a)->interval, ((const model_activity *)b)->interval);
}

static void keep_threads_records(draft_profile *draft, const selection *chosen) {
    model *profile = draft->profile;
    uint32_t count;
    profile->gcs = rows_steal(&draft->gcs, &count);
    for (uint32_t i = 0; i < count; i++) {
        model_gc gc = profile->gcs[i];
        gc.thread = chosen->threads[gc.thread];
        if (gc.thread != MODEL_NONE)
            profile->gcs[profile->gc_count++] = gc;
    }
    rows_sort(&draft->activities, by_interval);
    profile->activities = rows_steal(&draft->activities, &count);
    for (uint32_t i = 0; i < count; i++) {
        model_activity activity = profile->activities[i];
        activity.thread = chosen->threads[activity.thread];
        if (activity.thread == MODEL_NONE)
            continue;
        activity.function = draft_keep_function(draft, activity.function);
        profile->activities[profile->activity_count++] = activity;
    }
}

static int by_histogram_then_bucket(const void *a, const void *b, G_GNUC_UNUSED void *context) {
    const model_bucket *left = a, *right = b;
    int order = strcmp(left->histogram, right->histogram);
    return order ? order : order_of(left->bucket, right->bucket);
}

void build_records(draft_profile *draft, const selection *chosen) {
    model *profile = draft->profile;
    sort_out_details(draft, chosen);
    keep_threads_records(draft, chosen);
    build_instances(draft, chosen);
    build_sites(draft, chosen);
    rows_sort(&draft->buckets, by_histogram_then_bucket);
    profile->buckets = rows_steal(&draft->buckets, &profile->bucket_count);
    profile->intervals = rows_steal(&draft->intervals, &profile->interval_count);
    profile->frees = rows_steal(&draft->frees, &profile->free_count);
    profile->counters = rows_steal(&draft->counters, &profile->counter_count);
    profile->meta = rows_steal(&draft->meta, &profile->meta_count);
    profile->notes = rows_steal(&draft->notes, &profile->note_count);
    profile->losses = rows_steal(&draft->losses, &profile->loss_count);
    profile->functions = rows_steal(&draft->model_functions, &profile->function_count);
}
