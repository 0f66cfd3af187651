/* The intervals of a stream, and what each adds to its nodes. */
#include "read/process.h"

void read_intervals(process_reader *reader, vms__span payload) {
    model_process *process = reader->process;
    for (vms__span row; next_row(reader, &payload, &row);) {
        costs_follow_interval(&reader->costs, row);
        uint64_t start_ns = vms__take_number(&row), end_ns = vms__take_number(&row);
        model_interval interval = {.process = reader->id,
                                   .start_ns = process->start_ns + start_ns,
                                   .duration_ns = end_ns - MIN(start_ns, end_ns)};
        interval.cpu_ns = vms__take_number(&row);
        interval.rss_bytes = take_optional(&row);
        interval.heap_bytes = take_optional(&row);
        process->ticks += vms__take_number(&row);
        interval.paused_ns = vms__take_number(&row);
        rows_put(&reader->draft->intervals, &interval);
        process->duration_ns = MAX(process->duration_ns, end_ns);
        process->paused_ns += interval.paused_ns;
        process->cpu_ns += interval.cpu_ns;
    }
}

void add_detail(process_reader *reader, draft_detail detail) {
    uint64_t count = detail.count, amount = detail.amount;
    detail.count = detail.amount = 0;
    draft_detail *sums = rows_add(&reader->draft->details, &detail);
    sums->count += count;
    sums->amount += amount;
}

static void add_activity(process_reader *reader, const draft_node *node, const uint64_t *time) {
    draft_profile *draft = reader->draft;
    if (draft->intervals.count == reader->first_interval || !(time[WALL] || time[CPU]))
        return;
    model_activity *activity =
        rows_add(&draft->activities, &(model_activity){.interval = draft->intervals.count - 1,
                                                       .thread = node->thread,
                                                       .function = node->function});
    activity->wall_ns += time[WALL];
    activity->cpu_ns += time[CPU];

    uint32_t id = rows_index(&draft->activities, activity);
    draft_function *function = draft_function_at(draft, node->function);
    function->active_ns = time[WALL] + (function->activity == id ? function->active_ns : 0);
    function->activity = id;
    if (function->active_ns > draft_function_at(draft, activity->function)->active_ns)
        activity->function = node->function;
}

/* A VM that cannot measure its native calls apart still pays for them. */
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
    event_costs costs = reader->costs;

    for (uint64_t id = 0; next_row(reader, &payload, &row);) {
        id += vms__take_number(&row);
        local_node local = node_of(reader, thread, id);
        draft_prefetch_function(reader->draft, local.node + ROWS_AHEAD);
        draft_node *node = tree_at(&reader->draft->tree, local.node);
        uint64_t calls = vms__take_number(&row), time[CLOCKS];
        for (int clock = 0; clock < CLOCKS; clock++)
            node->raw[clock] += time[clock] = vms__take_number(&row);
        if (!is_compacted)
            add_activity(reader, node, time);

        vms_kind kind = draft_function_at(reader->draft, node->function)->kind;
        double entries = (double)calls + (double)vms__take_number(&row);
        node->call_cost += entries * take_call_cost_ns(&row, &costs, kind);
        if (node->function != MODEL_FN_THREAD && node->function != MODEL_FN_PROFILER)
            node->calls += calls;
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
        return true;
    case VMS__DETAIL_PHASE_ESTIMATE:
        return detail->function != MODEL_NONE;
    default:
        detail->label = label_of(reader, label);
        if (detail->kind - VMS__DETAIL_JIT <= VMS_JIT_DEOPT_ALL)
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
        if (!is_known)
            continue;
        add_detail(reader, detail);

        if (detail.kind == VMS__DETAIL_SAMPLE) {
            thread->samples += detail.count;
            thread->sampled_ns += detail.amount;
        } else if (detail.kind == VMS__DETAIL_ALLOC && !reader->process->alloc_rate) {
            tree_at(&reader->draft->tree, detail.node)->cost += (double)detail.count * each_ns;
        }
    }
}
