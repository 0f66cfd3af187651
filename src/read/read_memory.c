/* A stream's collections, frees and censuses. */
#include "read/process.h"

typedef struct census_head {
    uint64_t id;
    uint64_t time_ns;
    vms__census_reason reason;
    uint32_t census; /* In the draft; MODEL_NONE for a peak that a later one replaced. */
} census_head;

void memory_begin(process_reader *reader) {
    reader->censuses = KEYED_ROWS(census_head, reason, &reader->draft->index->spent);
}

static census_head take_head(vms__span *payload) {
    vms__span row = vms__take_span(payload);
    census_head head = {.id = vms__take_number(&row), .census = MODEL_NONE};
    uint64_t reason = vms__take_number(&row);
    head.reason = (vms__census_reason)MIN(reason, VMS__CENSUS_REQUEST);
    head.time_ns = vms__take_number(&row);
    return head;
}

void read_census_head(process_reader *reader, vms__span payload) {
    census_head head = take_head(&payload);
    rows_put(&reader->censuses, &head);
}

static int by_time(const void *a, const void *b, G_GNUC_UNUSED void *context) {
    return order_of(((const census_head *)a)->time_ns, ((const census_head *)b)->time_ns);
}

void list_censuses(process_reader *reader) {
    const census_head *peak = NULL;
    ROWS_EACH(const census_head, head, &reader->censuses)
    if (head->reason == VMS__CENSUS_PEAK && reader->leg == reader->peak_leg)
        peak = head;
    g_auto(row_set) kept = ROWS(census_head, NULL);
    ROWS_EACH(const census_head, head, &reader->censuses)
    if ((head->reason != VMS__CENSUS_PEAK || head == peak) &&
        filter_keeps_moment(reader->filter, reader->leg->start_ns + head->time_ns) &&
        filter_keeps_state(reader->filter, VMS_STATE_RUNNING))
        rows_put(&kept, head);
    rows_sort(&kept, by_time);

    ROWS_EACH(const census_head, head, &kept) {
        ((census_head *)rows_find(&reader->censuses, head))->census = reader->draft->censuses.count;
        rows_put(&reader->draft->censuses,
                 &(model_census){.process = reader->id,
                                 .reason = head->reason,
                                 .estimated = reader->process->alloc_rate > 0,
                                 .time_ns = reader->leg->start_ns + head->time_ns});
    }
}

static draft_detail take_live(process_reader *reader, vms__span *row, uint32_t census) {
    uint64_t thread = vms__take_number(row), node = vms__take_number(row);
    draft_detail detail = {.kind = DETAIL_LIVE, .census = census, .node = MODEL_NONE};
    if (thread)
        detail.node = node_of(reader, thread_of(reader, thread), node).node;
    detail.line = take_small(row);
    detail.label = type_of(reader, vms__take_number(row));
    detail.flags = take_small(row);
    detail.count = vms__take_number(row);
    detail.amount = vms__take_number(row);
    uint64_t place = vms__take_number(row);
    if (thread)
        detail.place = place_of(thread_of(reader, thread), place);
    return detail;
}

void read_census(process_reader *reader, vms__span payload) {
    census_head key = take_head(&payload);
    const census_head *head = rows_find(&reader->censuses, &key);
    if (!head || head->census == MODEL_NONE)
        return;
    for (vms__span row; next_row(reader, &payload, &row);)
        add_detail(reader, take_live(reader, &row, head->census));
}

static uint64_t take_moment(const process_reader *reader, vms__span *payload) {
    vms__span head = vms__take_span(payload);
    return reader->leg->start_ns + vms__take_number(&head);
}

void read_holders_head(process_reader *reader, vms__span payload) {
    uint64_t time_ns = take_moment(reader, &payload);
    if (filter_keeps_moment(reader->filter, time_ns) &&
        filter_keeps_state(reader->filter, VMS_STATE_RUNNING))
        reader->holders_ns = time_ns + 1;
}

void read_holders(process_reader *reader, vms__span payload) {
    if (take_moment(reader, &payload) + 1 != reader->holders_ns || !reader->holders_ns)
        return;
    for (vms__span row; next_row(reader, &payload, &row);) {
        draft_detail detail = take_live(reader, &row, reader->id);
        detail.chain = take_name(reader, &row);
        add_detail(reader, detail);
    }
}

/* If a leg numbers its collections from the start again, this makes its numbers follow those of the
 * leg before. */
void number_collections(process_reader *reader, vms__span payload) {
    for (vms__span row; reader->is_later_leg && vms__take_row(&payload, &row);)
        if (vms__take_number(&row) == 1)
            reader->gcs_before = reader->last_gc;
}

void read_collections(process_reader *reader, vms__span payload) {
    for (vms__span row; next_row(reader, &payload, &row);) {
        model_gc gc = {.seq = reader->gcs_before + vms__take_number(&row), .process = reader->id};
        reader->last_gc = MAX(reader->last_gc, gc.seq);
        gc.thread = thread_of(reader, vms__take_number(&row))->thread;
        gc.flags = take_small(&row);
        gc.cause = label_of(reader, vms__take_number(&row));
        gc.start_ns = reader->leg->start_ns + vms__take_number(&row);
        uint64_t *figures[] = {&gc.duration_ns,
                               &gc.max_pause_ns,
                               &gc.generation,
                               &gc.cleared_bytes,
                               &gc.retained_bytes,
                               &gc.promoted_bytes,
                               &gc.promoted_outside_bytes,
                               &gc.old_roots,
                               &gc.stolen_roots,
                               &gc.cleared_objects,
                               &gc.retained_objects,
                               &gc.promoted_objects,
                               &gc.heap_bytes,
                               &gc.pauses,
                               &gc.cycle_ns};
        for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
            *figures[i] = take_optional(&row);
        if (filter_keeps_moment(reader->filter, gc.start_ns))
            rows_put(&reader->draft->gcs, &gc);
    }
}

void read_frees(process_reader *reader, vms__span payload) {
    bool has_ages = !(reader->process->host_flags & VMS_HOST_NO_AGES);
    for (vms__span row; reader->part > 0 && next_row(reader, &payload, &row);) {
        model_free key = {.gc = vms__take_number(&row), .process = reader->id};
        key.gc += key.gc ? reader->gcs_before : 0;
        key.type = type_of(reader, vms__take_number(&row));
        uint64_t age = vms__take_number(&row);
        key.age = has_ages && age <= VMS__AGE_OLD ? (vms__age)age : VMS__AGE_UNKNOWN;
        model_free *sums = rows_add(&reader->draft->frees, &key);
        model_increment freed = {INCREMENT_FREE, reader->id, key.age, .label = key.type};
        sums->count += freed.count = part_of(vms__take_number(&row), reader->part);
        sums->bytes += freed.amount = part_of(vms__take_number(&row), reader->part);
        note_increment(reader, freed);
    }
}
