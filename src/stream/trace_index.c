/* Takes from each chunk what the reader needs to know. */
#include "stream/trace_index.h"

#include <stdlib.h>
#include <string.h>

#include <vmscope/options.h>

static bool replace_text(char **text, vms__span with) {
    free(*text);
    *text = strndup((const char *)with.at, (size_t)(with.end - with.at));
    return *text != NULL;
}

/* NULL without memory. A stream whose first chunk was lost still becomes a process. */
static vms__process *indexed_process(vms_reader *reader, uint64_t stream) {
    uint64_t known = vms_map_get(&reader->process_of_stream, 1, stream);
    if (known)
        return &reader->processes[known - 1];
    if (!VMS__RESERVE(reader->processes, reader->process_capacity,
                      (size_t)reader->process_count + 1) ||
        !vms_map_put(&reader->process_of_stream, 1, stream, reader->process_count + 1))
        return NULL;
    vms__process *process = &reader->processes[reader->process_count++];
    *process = (vms__process){.info = {.stream = stream, .runtime = ""}, .ring_file = -1};
    return process;
}

static void skip_numbers(vms__span *row, int count) {
    while (count--)
        vms__take_number(row);
}

static bool index_stream_row(vms__process *process, vms__span row) {
    process->run = vms__take_number(&row);
    process->info.pid = vms__take_number(&row);
    skip_numbers(&row, 2);
    process->info.realtime_ns = vms__take_number(&row);
    process->monotonic_ns = vms__take_number(&row);
    process->info.traced = vms__take_number(&row) & VMS_RECORD_TRACE;
    skip_numbers(&row, 5);
    bool copied = replace_text(&process->runtime, vms__take_span(&row));
    process->info.runtime = process->runtime;
    return copied;
}

static bool index_clock_row(vms__process *process, vms__span row) {
    if (!VMS__RESERVE(process->clock, process->clock_capacity,
                      (size_t)process->info.clock_pairs + 1))
        return false;
    vms_clock_pair *pair = &process->clock[process->info.clock_pairs++];
    pair->ticks = vms__take_number(&row);
    pair->time_ns = vms__take_number(&row);
    pair->reading_ps = vms__take_number(&row);
    return true;
}

static bool index_name_row(vms_reader *reader, uint32_t process, const vms__chunk_header *header,
                           vms__span row) {
    uint32_t id = (uint32_t)vms__take_number(&row);
    vms_fn_info info = {0};
    if (header->type == VMS__CHUNK_FUNCTIONS) {
        uint64_t kind = vms__take_number(&row);
        info.kind = kind <= VMS_KIND_REGION ? (vms_kind)kind : VMS_KIND_SCRIPT;
        info.line = (uint32_t)vms__take_number(&row);
    } else if (header->type == VMS__CHUNK_THREADS) {
        skip_numbers(&row, 4);
    }
    vms__span name = vms__take_span(&row);
    vms__span file = vms__take_span(&row);
    return vms__reader_define(reader, process, header, id, info, name, file);
}

static bool index_piece(vms_reader *reader, uint32_t process, const vms__chunk *chunk, int file,
                        uint64_t position) {
    if (!VMS__RESERVE(reader->pieces, reader->piece_capacity, (size_t)reader->piece_count + 1))
        return false;
    vms__span events = chunk->payload;
    vms__span head = vms__take_span(&events);
    vms__piece piece = {.position = position,
                        .process = process,
                        .length = chunk->header.length,
                        .checksum = chunk->header.checksum,
                        .file = file};
    piece.thread = (uint32_t)vms__take_number(&head);
    piece.buffer = vms__take_number(&head);
    piece.offset = vms__take_number(&head);
    if (events.at != events.end) {
        piece.first_ticks = vms__take_number(&events);
        reader->pieces[reader->piece_count++] = piece;
    }
    return true;
}

bool vms__reader_index(vms_reader *reader, const vms__chunk *chunk, int file, uint64_t position) {
    const vms__chunk_header *header = &chunk->header;
    if (header->type < VMS__CHUNK_STREAM || header->type > VMS__CHUNK_SOURCES)
        return true;
    vms__process *process = indexed_process(reader, header->stream);
    if (!process)
        return false;
    uint32_t number = (uint32_t)(process - reader->processes);
    if (file == reader->file && header->sequence >= process->next_sequence)
        process->next_sequence = header->sequence + 1;

    vms__span rows = chunk->payload;
    bool kept = true;
    switch (header->type) {
    case VMS__CHUNK_TRACE:
        return index_piece(reader, number, chunk, file, position);
    case VMS__CHUNK_STREAM:
        return index_stream_row(process, vms__take_span(&rows));
    case VMS__CHUNK_RING:
        rows = vms__take_span(&rows);
        return replace_text(&process->ring, vms__take_span(&rows));
    case VMS__CHUNK_END:
        rows = vms__take_span(&rows);
        vms__take_number(&rows);
        process->info.ended_cleanly = vms__take_number(&rows) != VMS__END_TAKEN_BACK;
        break;
    case VMS__CHUNK_CLOCK:
        for (vms__span row; kept && vms__take_row(&rows, &row);)
            kept = index_clock_row(process, row);
        break;
    case VMS__CHUNK_FUNCTIONS:
    case VMS__CHUNK_LABELS:
    case VMS__CHUNK_TIERS:
    case VMS__CHUNK_THREADS:
        for (vms__span row; kept && vms__take_row(&rows, &row);)
            kept = index_name_row(reader, number, header, row);
        break;
    default:
        break;
    }
    return kept;
}
