/* A stream's slow instances of regions, and the stalls of its event loops. */
#include "read/process.h"

/* The rest of the row is left in `row`. */
static draft_instance take_instance(process_reader *reader, vms__span *row, uint64_t *serial) {
    *serial = vms__take_number(row);
    draft_instance instance = {.region = function_of(reader, vms__take_number(row))};
    const local_thread *thread = thread_of(reader, vms__take_number(row));
    instance.node = node_of(reader, thread, vms__take_number(row)).node;
    instance.start_ns = reader->leg->start_ns + vms__take_number(row);
    instance.duration_ns = vms__take_number(row);
    return instance;
}

void list_instances(process_reader *reader, vms__span payload) {
    row_set *instances = &reader->draft->instances;
    for (vms__span row; next_row(reader, &payload, &row);) {
        known_instance known = {.index = instances->count};
        draft_instance instance = take_instance(reader, &row, &known.serial);
        if (!known.serial || rows_find(&reader->instances, &known) ||
            !filter_keeps_moment(reader->filter, instance.start_ns + instance.duration_ns))
            continue;
        rows_put(&reader->instances, &known);
        rows_put(instances, &instance);
    }
}

uint32_t instance_of(const process_reader *reader, uint64_t serial) {
    const known_instance *known = serial ? rows_find(&reader->instances, &serial) : NULL;
    return known ? known->index : MODEL_NONE;
}

void read_instance_waits(process_reader *reader, vms__span payload) {
    for (vms__span row; next_row(reader, &payload, &row);) {
        uint64_t serial;
        take_instance(reader, &row, &serial);
        uint32_t instance = instance_of(reader, serial);
        if (instance == MODEL_NONE || !filter_keeps_state(reader->filter, VMS_STATE_AWAIT))
            continue;
        for (uint64_t left = vms__take_number(&row); left && row.at < row.end; left--) {
            uint64_t thread_id = vms__take_number(&row), node = vms__take_number(&row);
            uint64_t place = vms__take_number(&row);
            draft_instance_wait wait = {.instance = instance, .node = MODEL_NONE};
            vms__take_number(&row);
            wait.time_ns = vms__take_number(&row);
            if (thread_id) {
                const local_thread *thread = thread_of(reader, thread_id);
                wait.node = node_of(reader, thread, node).node;
                wait.place = place_of(thread, place);
            }
            rows_put(&reader->draft->instance_waits, &wait);
        }
    }
}

void read_stalls(process_reader *reader, vms__span payload) {
    for (vms__span row; next_row(reader, &payload, &row);) {
        model_stall stall = {.thread = thread_of(reader, vms__take_number(&row))->thread};
        stall.start_ns = reader->leg->start_ns + vms__take_number(&row);
        stall.duration_ns = vms__take_number(&row);
        stall.ready = vms__take_number(&row);
        uint64_t entry = vms__take_number(&row);
        stall.entry = entry ? function_of(reader, entry) : MODEL_NONE;
        if (filter_keeps_moment(reader->filter, stall.start_ns + stall.duration_ns))
            rows_put(&reader->draft->stalls, &stall);
    }
}
