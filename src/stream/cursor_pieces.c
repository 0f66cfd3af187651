#include "stream/cursor_pieces.h"

#include <stdlib.h>
#include <unistd.h>

#include "format/crc32.h"
#include "stream/event_fields.h"

void vms__cursor_break_off(vms__cursor *cursor, vms_event_kind kind) {
    cursor->step = VMS__STEP_LEAVE_FRAMES;
    cursor->break_kind = kind;
    cursor->hidden_frames = cursor->hidden_hints = cursor->hints = 0;
    cursor->mark_length = 0;
}

static bool read_piece(vms__cursor *cursor, const vms__piece *piece) {
    if (piece->length > cursor->payload_capacity) {
        free(cursor->payload);
        cursor->payload = malloc(piece->length);
        cursor->payload_capacity = cursor->payload ? piece->length : 0;
        cursor->out_of_memory = !cursor->payload;
    }
    off_t position = (off_t)(piece->position + VMS__CHUNK_HEADER_SIZE);
    if (!cursor->payload ||
        pread(piece->file, cursor->payload, piece->length, position) != (ssize_t)piece->length ||
        vms__crc32(cursor->payload, piece->length) != piece->checksum)
        return false;
    cursor->bytes = (vms__span){cursor->payload, cursor->payload + piece->length};
    vms__take_span(&cursor->bytes);
    return true;
}

static void begin_buffer(vms__cursor *cursor, uint64_t buffer) {
    cursor->ticks = vms__take_field(&cursor->bytes);
    cursor->last_address = cursor->last_tier = 0;
    uint64_t depth = vms__take_field(&cursor->bytes);
    uint64_t hints = vms__take_field(&cursor->bytes);
    if (hints > VMS__TRACE_HINT_FRAMES)
        hints = VMS__TRACE_HINT_FRAMES;

    /* If the last chunk of the buffer before is missing, the only sign is a stack of the wrong
     * depth. */
    uint64_t own_depth = cursor->depth + (cursor->hidden_frames ? cursor->hidden_frames - 1 : 0);
    bool missed = cursor->missed_events || buffer != cursor->next_buffer;
    if (missed || depth != own_depth) {
        vms__cursor_break_off(cursor, missed || buffer ? VMS_EVENT_GAP : VMS_EVENT_KINDS);
        cursor->hints = hints;
        cursor->hidden_hints = depth > hints ? depth - hints : 0;
    } else {
        for (uint64_t field_count = 2 * hints; field_count; field_count--)
            vms__take_field(&cursor->bytes);
    }
    cursor->missed_events = false;
    cursor->next_buffer = buffer + 1;
}

void vms__cursor_take_piece(vms__cursor *cursor, const vms__piece *piece) {
    bool continues = piece->buffer + 1 == cursor->next_buffer;
    if (continues && piece->offset < cursor->next_offset)
        return; /* A repeated chunk. */
    if ((piece->offset && !(continues && piece->offset == cursor->next_offset)) ||
        !read_piece(cursor, piece)) {
        cursor->missed_events = true;
        return;
    }
    cursor->next_offset = piece->offset + (uint64_t)(cursor->bytes.end - cursor->bytes.at);
    if (!piece->offset)
        begin_buffer(cursor, piece->buffer);
}
