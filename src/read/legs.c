/* Rotation spreads a process over several streams, which are called its legs. Their figures add up,
 * but the process has only one peak, one last search for holders, and one numbering of
 * collections. */
#include "read/process.h"

enum { CENSUS_FIELDS_BEFORE_BYTES = 6 };

/* The size of a leg's last peak, which replaces those before it. 0 if that peak is outside the
 * filter's stretch. */
static uint64_t peak_bytes(const process_reader *reader, const process_leg *leg) {
    uint64_t id = 0, time_ns = 0, bytes = 0;
    ROWS_EACH(const vms__chunk, chunk, &leg->stream->chunks) {
        if (chunk->header.type != VMS__CHUNK_CENSUS)
            continue;
        vms__span payload = chunk->payload, row = vms__take_span(&payload);
        uint64_t its_id = vms__take_number(&row);
        if (vms__take_number(&row) != VMS__CENSUS_PEAK)
            continue;
        uint64_t its_time_ns = vms__take_number(&row);
        bytes = its_id == id && its_time_ns == time_ns ? bytes : 0;
        id = its_id;
        time_ns = its_time_ns;
        while (vms__take_row(&payload, &row)) {
            for (int field = 0; field < CENSUS_FIELDS_BEFORE_BYTES; field++)
                vms__take_number(&row);
            bytes += vms__take_number(&row);
        }
    }
    return filter_keeps_moment(reader->filter, leg->start_ns + time_ns) ? bytes : 0;
}

void legs_compare(process_reader *reader, const process_legs *legs) {
    uint64_t highest = 0;
    reader->peak_leg = legs->first;
    for (const process_leg *leg = legs->first; leg < legs->first + legs->count; leg++) {
        uint64_t bytes = legs->count > 1 ? peak_bytes(reader, leg) : 0;
        if (bytes > highest)
            reader->peak_leg = leg;
        highest = MAX(highest, bytes);
        reader->leg = leg;
        ROWS_EACH(const vms__chunk, chunk, &leg->stream->chunks)
        if (chunk->header.type == VMS__CHUNK_HOLDERS)
            read_holders_head(reader, chunk->payload);
    }
}

void leg_follow_on(process_reader *reader) {
    const model_process *process = reader->process;
    uint64_t reached_ns = process->start_ns + process->duration_ns;
    reader->whole_paused_ns += MAX(reader->leg->start_ns, reached_ns) - reached_ns;
    reader->is_later_leg = true;
}

bool leg_repeats(process_reader *reader, const char *first, const char *second) {
    uint32_t known = reader->said.count;
    rows_put(&reader->said, &(said_texts){first, second});
    return reader->is_later_leg && reader->said.count == known;
}
