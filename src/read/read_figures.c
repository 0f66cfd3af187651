/* The intervals of a stream, and what each adds to its nodes. */
#include "read/process.h"

static uint64_t take_or_zero(vms__span *row) {
    uint64_t value = take_optional(row);
    return value == MODEL_UNKNOWN ? 0 : value;
}

stored_interval decode_interval(vms__span row) {
    stored_interval stored;
    stored.start_ns = vms__take_number(&row);
    stored.end_ns = vms__take_number(&row);
    stored.cpu_ns = vms__take_number(&row);
    stored.rss_bytes = take_optional(&row);
    stored.heap_bytes = take_optional(&row);
    stored.ticks = vms__take_number(&row);
    stored.paused_ns = vms__take_number(&row);
    for (int kind = 0; kind < COST_KINDS; kind++)
        vms__take_number(&row);
    stored.profiler_ns = take_or_zero(&row);
    stored.other_ns = take_or_zero(&row);
    stored.record_rss_bytes = take_optional(&row);
    stored.jit_kinds = take_optional(&row);
    return stored;
}

/* The most resident memory in an interval. The kernel keeps only the highest figure of the
 * process's life, which counts for an interval only if it rose there. */
static uint64_t peak_rss(process_reader *reader, const stored_interval *stored) {
    if (stored->record_rss_bytes == MODEL_UNKNOWN ||
        stored->record_rss_bytes <= reader->record_rss_bytes)
        return stored->rss_bytes;
    reader->record_rss_bytes = stored->record_rss_bytes;
    return MAX(stored->rss_bytes, stored->record_rss_bytes);
}

static void read_interval(process_reader *reader, vms__span row) {
    draft_profile *draft = reader->draft;
    model_process *process = reader->process;
    stored_interval stored = decode_interval(row);
    process->unseen_jit = ~(uint32_t)stored.jit_kinds & MODEL_JIT_KINDS;
    uint64_t origin = reader->leg->start_ns;
    process->duration_ns = MAX(process->duration_ns, origin - process->start_ns + stored.end_ns);
    uint64_t start_ns = origin + stored.start_ns;
    uint64_t end_ns = MAX(start_ns, origin + stored.end_ns);
    stretch_enter_update(reader, start_ns, end_ns);

    model_interval interval = {.process = reader->id,
                               .start_ns = filter_clamp(reader->filter, start_ns),
                               .cpu_ns = part_of(stored.cpu_ns, reader->part),
                               .paused_ns = part_of(stored.paused_ns, reader->part),
                               .rss_bytes = stored.rss_bytes,
                               .heap_bytes = stored.heap_bytes,
                               .peak_rss_bytes = peak_rss(reader, &stored)};
    interval.duration_ns = filter_clamp(reader->filter, end_ns) - interval.start_ns;
    reader->whole_cpu_ns += stored.cpu_ns;
    reader->whole_other_ns += stored.other_ns;
    reader->whole_ticks += stored.ticks;
    reader->whole_paused_ns += stored.paused_ns;
    if (reader->part <= 0)
        return;

    process->ticks += part_of(stored.ticks, reader->part);
    process->paused_ns += interval.paused_ns;
    process->cpu_ns += interval.cpu_ns;
    rows_put(&draft->outside, &(outside_cpu){part_of(stored.profiler_ns, reader->part),
                                             part_of(stored.other_ns, reader->part)});
    rows_put(&draft->intervals, &interval);
}

void read_intervals(process_reader *reader, vms__span payload) {
    size_t count = 0;
    for (vms__span row; next_row(reader, &payload, &row); count++) {
        costs_follow_interval(&reader->costs, row);
        read_interval(reader, row);
    }
    /* A recorder writes one interval to a chunk, and only merging joins them. */
    if (count > 1 || reader->is_compacted)
        stretch_enter_compacted(reader);
}

void add_detail(process_reader *reader, draft_detail detail) {
    if (!stretch_keeps_detail(reader, &detail))
        return;
    uint64_t count = detail.count, amount = detail.amount;
    detail.count = detail.amount = 0;
    draft_detail *sums = rows_add(&reader->draft->details, &detail);
    sums->count += count;
    sums->amount += amount;
    note_detail_increment(reader, sums, count, amount);
}

static void add_activity(process_reader *reader, const draft_node *node, const uint64_t *time) {
    draft_profile *draft = reader->draft;
    if (draft->intervals.count == reader->first_interval || !(time[WALL] || time[CPU]) ||
        reader->part <= 0 || reader->filter->states)
        return;
    model_activity *activity =
        rows_add(&draft->activities, &(model_activity){.interval = draft->intervals.count - 1,
                                                       .thread = node->thread,
                                                       .function = node->function});
    activity->wall_ns += part_of(time[WALL], reader->part);
    activity->cpu_ns += part_of(time[CPU], reader->part);

    uint32_t id = rows_index(&draft->activities, activity);
    draft_function *function = draft_function_at(draft, node->function);
    function->active_ns = time[WALL] + (function->activity == id ? function->active_ns : 0);
    function->activity = id;
    if (function->active_ns > draft_function_at(draft, activity->function)->active_ns)
        activity->function = node->function;
}

/* The cost of one call. Where a VM did not measure native calls apart, they cost as much as other
 * calls. */
static double take_call_cost_ns(vms__span *row, event_costs *costs, vms_kind kind) {
    uint64_t script_ps = take_cost(row, costs, VMS_COST_SCRIPT_CALL);
    uint64_t native_ps = take_cost(row, costs, VMS_COST_NATIVE_CALL);
    if (kind > VMS_KIND_NATIVE)
        return 0;
    return (double)(kind == VMS_KIND_NATIVE && native_ps ? native_ps : script_ps) / 1000;
}

void read_metrics(process_reader *reader, vms__span payload) {
    vms__span row = vms__take_span(&payload);
    local_thread *thread = thread_of(reader, vms__take_number(&row));
    for (int clock = 0; clock < CLOCKS; clock++)
        thread->unsampled[clock] = vms__take_number(&row);
    bool is_compacted = vms__take_number(&row);
    if (is_compacted)
        stretch_enter_compacted(reader);
    event_costs costs = reader->costs;

    for (uint64_t id = 0; next_row(reader, &payload, &row);) {
        id += vms__take_number(&row);
        local_node local = node_of(reader, thread, id);
        draft_prefetch_function(reader->draft, local.node + ROWS_AHEAD);
        draft_node *node = tree_at(&reader->draft->tree, local.node);
        uint64_t calls = vms__take_number(&row), time[CLOCKS];
        for (int clock = 0; clock < CLOCKS; clock++)
            node->raw[clock] += time[clock] = vms__take_number(&row);
        stretch_note_time(reader, local.node, time);
        if (!is_compacted)
            add_activity(reader, node, time);

        vms_kind kind = draft_function_at(reader->draft, node->function)->kind;
        double entries = (double)calls + (double)vms__take_number(&row);
        node->call_cost += entries * take_call_cost_ns(&row, &costs, kind);
        bool is_frame = node->function != MODEL_FN_THREAD && node->function != MODEL_FN_PROFILER;
        uint64_t kept_calls = is_frame ? stretch_calls(reader, calls) : 0;
        node->calls += kept_calls;
        note_node_increments(reader, local.node, kept_calls, time);
        const char *tier = kind <= VMS_KIND_NATIVE ? tier_of(reader, local.tier) : NULL;
        if (tier && (calls || time[WALL]))
            add_detail(reader, (draft_detail){.kind = DETAIL_TIER,
                                              .node = local.node,
                                              .tier = tier,
                                              .count = calls,
                                              .amount = time[WALL]});
    }
}

static uint32_t function_or_none(process_reader *reader, uint64_t fn) {
    return fn ? function_of(reader, fn) : MODEL_NONE;
}

/* Fills in the fields whose meaning depends on the kind. False for a kind that is not known. */
static bool decode_detail(process_reader *reader, vms__span *row, uint32_t node_tier,
                          draft_detail *detail) {
    uint64_t label = vms__take_number(row), variant = vms__take_number(row);
    detail->function = function_or_none(reader, vms__take_number(row));
    detail->cause_function = function_or_none(reader, vms__take_number(row));
    detail->cause_line = take_small(row);
    switch (detail->kind) {
    case VMS__DETAIL_SAMPLE:
        detail->tier = tier_of(reader, variant);
        return true;
    case VMS__DETAIL_ALLOC:
        detail->label = type_of(reader, label);
        detail->tier = tier_of(reader, node_tier);
        detail->flags = variant == 1;
        return true;
    case VMS__DETAIL_LOCK:
        detail->label = type_of(reader, label);
        detail->flags = is_idle_wait(reader, detail->node, VMS_STATE_LOCK);
        return true;
    case VMS__DETAIL_AWAIT:
        reader->process->has_tasks = true;
        return true;
    case VMS__DETAIL_TASK:
        return true;
    case VMS__DETAIL_DURATION:
    case VMS__DETAIL_PHASE_ESTIMATE:
        return detail->function != MODEL_NONE;
    default:
        detail->label = label_of(reader, label);
        /* Nothing is compiled for tier 0, so in an event of the compiler 0 means that the VM did
         * not say. */
        if (detail->kind - VMS__DETAIL_JIT <= VMS_JIT_DEOPT_ALL || variant)
            detail->tier = tier_of(reader, variant);
        return detail->kind - VMS__DETAIL_JIT <= VMS_JIT_GENERIC;
    }
}

void read_details(process_reader *reader, vms__span payload) {
    vms__span row = vms__take_span(&payload);
    local_thread *thread = thread_of(reader, vms__take_number(&row));
    event_costs costs = reader->costs;
    for (uint64_t id = 0; next_row(reader, &payload, &row);) {
        draft_detail detail = {.kind = take_small(&row)};
        id += vms__unzigzag(vms__take_number(&row));
        local_node local = node_of(reader, thread, id);
        detail.node = local.node;
        detail.count = vms__take_number(&row);
        detail.amount = vms__take_number(&row);
        detail.line = take_small(&row);
        bool is_known = decode_detail(reader, &row, local.tier, &detail);
        double each_ns = (double)take_cost(&row, &costs, VMS_COST_ALLOCATION) / 1000;
        detail.place = place_of(thread, vms__take_number(&row));
        if (!is_known)
            continue;
        add_detail(reader, detail);

        if (detail.kind >= VMS__DETAIL_JIT)
            reader->jit_kinds |= VMS_JIT_BIT(detail.kind - VMS__DETAIL_JIT);
        if (detail.kind == VMS__DETAIL_SAMPLE) {
            reader->has_sample_details = true;
            thread->samples += detail.count;
            thread->sampled_ns += detail.amount;
        } else if (detail.kind == VMS__DETAIL_ALLOC && !reader->process->alloc_rate) {
            tree_at(&reader->draft->tree, detail.node)->cost += (double)detail.count * each_ns;
        }
    }
}
