/* Sums a stream's metrics and details over its intervals. The profiler's cost differs between
 * intervals, so each row keeps the mean cost of its own events, and corrected times stay put. */
#include <math.h>

#include "merge/compact.h"
#include "read/event_costs.h"
#include "read/limits.h"

/* Each thread has node 0, so that its head is written even if it has no figures. */
typedef struct node_sums {
    uint64_t thread;
    uint64_t node;
    uint64_t calls;
    uint64_t wall_ns;
    uint64_t cpu_ns;
    uint64_t reentries;
    double script_ps;
    double native_ps;
} node_sums;

typedef struct thread_head {
    uint64_t thread;
    uint64_t unsampled_wall_ns;
    uint64_t unsampled_cpu_ns;
} thread_head;

enum { DETAIL_KEY_FIELDS = 6 };

typedef struct detail_sums {
    uint64_t thread;
    uint64_t node;
    uint64_t kind;
    uint64_t fields[DETAIL_KEY_FIELDS];
    uint64_t place;
    uint64_t count;
    uint64_t amount;
    double allocation_ps;
} detail_sums;

typedef struct figures {
    stream_index *index;
    event_costs costs;
    row_set heads, nodes, details;
} figures;

static void add_metrics(figures *all, vms__span payload) {
    vms__span row = vms__take_span(&payload);
    node_sums key = {.thread = vms__take_number(&row)};
    thread_head *head = rows_add(&all->heads, &(thread_head){.thread = key.thread});
    head->unsampled_wall_ns = vms__take_number(&row);
    head->unsampled_cpu_ns = vms__take_number(&row);
    rows_put(&all->nodes, &key);
    event_costs costs = all->costs;
    while (limits_fit(all->index) && vms__take_row(&payload, &row)) {
        key.node += vms__take_number(&row);
        node_sums *sums = rows_add(&all->nodes, &key);
        uint64_t calls = vms__take_number(&row);
        sums->wall_ns += vms__take_number(&row);
        sums->cpu_ns += vms__take_number(&row);
        uint64_t reentries = vms__take_number(&row);
        sums->calls += calls;
        sums->reentries += reentries;
        double entries = (double)(calls + reentries);
        sums->script_ps += entries * (double)take_cost(&row, &costs, VMS_COST_SCRIPT_CALL);
        sums->native_ps += entries * (double)take_cost(&row, &costs, VMS_COST_NATIVE_CALL);
    }
}

static void add_details(figures *all, vms__span payload) {
    vms__span row = vms__take_span(&payload);
    detail_sums key = {.thread = vms__take_number(&row)};
    event_costs costs = all->costs;
    while (limits_fit(all->index) && vms__take_row(&payload, &row)) {
        key.kind = vms__take_number(&row);
        key.node += vms__unzigzag(vms__take_number(&row));
        uint64_t count = vms__take_number(&row), amount = vms__take_number(&row);
        for (int i = 0; i < DETAIL_KEY_FIELDS; i++)
            key.fields[i] = vms__take_number(&row);
        uint64_t each_ps = take_cost(&row, &costs, VMS_COST_ALLOCATION);
        key.place = vms__take_number(&row);
        detail_sums *sums = rows_add(&all->details, &key);
        sums->count += count;
        sums->amount += amount;
        sums->allocation_ps += (double)count * (double)each_ps;
    }
}

/* Neighbouring nodes mostly ran in the same intervals, so the difference is mostly 0. */
static uint64_t mean_cost_field(event_costs *running, vms_cost kind, double sum_ps,
                                uint64_t events) {
    uint64_t before = running->ps[kind];
    if (events)
        running->ps[kind] = (uint64_t)llround(MIN(sum_ps / (double)events, 0x1p62));
    return vms__zigzag(running->ps[kind] - before);
}

/* Both kinds of sums start with a thread and a node. */
static int by_thread_then_node(const void *a, const void *b, G_GNUC_UNUSED void *context) {
    const uint64_t *left = a, *right = b;
    return left[0] != right[0] ? order_of(left[0], right[0]) : order_of(left[1], right[1]);
}

/* Begins a chunk if the row needs one, and says whether it did. */
static bool turn_chunk(vms__encoder *out, vms__chunk_type type, bool is_first, bool is_new_thread) {
    if (!is_first && !is_new_thread && !vms__chunk_is_large(out))
        return false;
    if (!is_first)
        vms__chunk_end(out, true);
    vms__chunk_begin(out, type);
    return true;
}

static void write_metrics(vms__encoder *out, const figures *all) {
    uint64_t thread = 0, node = 0;
    event_costs costs = all->costs;
    ROWS_EACH(const node_sums, sums, &all->nodes) {
        if (turn_chunk(out, VMS__CHUNK_METRICS, sums == all->nodes.data, sums->thread != thread)) {
            const thread_head *head = rows_find(&all->heads, &sums->thread);
            VMS__ROW(out, head->thread, head->unsampled_wall_ns, head->unsampled_cpu_ns, true);
            node = 0;
            costs = all->costs;
        }
        uint64_t entries = sums->calls + sums->reentries;
        VMS__ROW(out, sums->node - node, sums->calls, sums->wall_ns, sums->cpu_ns, sums->reentries,
                 mean_cost_field(&costs, VMS_COST_SCRIPT_CALL, sums->script_ps, entries),
                 mean_cost_field(&costs, VMS_COST_NATIVE_CALL, sums->native_ps, entries));
        thread = sums->thread;
        node = sums->node;
    }
    if (all->nodes.count)
        vms__chunk_end(out, true);
}

static void write_details(vms__encoder *out, const figures *all) {
    uint64_t thread = 0, node = 0;
    event_costs costs = all->costs;
    ROWS_EACH(const detail_sums, sums, &all->details) {
        if (turn_chunk(out, VMS__CHUNK_DETAILS, sums == all->details.data,
                       sums->thread != thread)) {
            VMS__ROW(out, sums->thread);
            node = 0;
            costs = all->costs;
        }
        uint64_t allocations = sums->kind == VMS__DETAIL_ALLOC ? sums->count : 0;
        vms__row_begin(out);
        VMS__NUMBERS(out, sums->kind, vms__zigzag(sums->node - node), sums->count, sums->amount);
        vms__row_numbers(out, sums->fields, DETAIL_KEY_FIELDS);
        VMS__NUMBERS(out,
                     mean_cost_field(&costs, VMS_COST_ALLOCATION, sums->allocation_ps, allocations),
                     sums->place);
        vms__row_end(out);
        thread = sums->thread;
        node = sums->node;
    }
    if (all->details.count)
        vms__chunk_end(out, true);
}

void compact_figures(vms__encoder *out, const file_stream *stream, stream_index *index) {
    figures all = {.index = index,
                   .costs = costs_at_start(stream),
                   .heads = KEYED_ROWS(thread_head, thread, &index->spent),
                   .nodes = KEYED_ROWS(node_sums, node, &index->spent),
                   .details = KEYED_ROWS(detail_sums, place, &index->spent)};
    ROWS_EACH(const vms__chunk, chunk, &stream->chunks) {
        if (chunk->header.type == VMS__CHUNK_METRICS)
            add_metrics(&all, chunk->payload);
        else if (chunk->header.type == VMS__CHUNK_DETAILS)
            add_details(&all, chunk->payload);
        else if (chunk->header.type == VMS__CHUNK_INTERVAL)
            for (vms__span payload = chunk->payload, row; vms__take_row(&payload, &row);)
                costs_follow_interval(&all.costs, row);
    }
    if (limits_fit(index)) {
        rows_sort(&all.nodes, by_thread_then_node);
        rows_sort(&all.details, by_thread_then_node);
        write_metrics(out, &all);
        write_details(out, &all);
    }
    rows_clear(&all.heads);
    rows_clear(&all.nodes);
    rows_clear(&all.details);
}
