#include "stream/cursor.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "format/crc32.h"

enum { MARK_CAPACITY = 4096 };

/* Most fields of a trace fit in a byte. */
static inline uint64_t take_field(vms__span *bytes) {
    if (VMS_LIKELY(bytes->at < bytes->end && *bytes->at < 0x80))
        return *bytes->at++;
    return vms__take_number(bytes);
}

static uint8_t take_byte(vms__span *bytes) { return bytes->at < bytes->end ? *bytes->at++ : 0; }

static uint64_t take_address(vms__cursor *cursor, vms__span *fields) {
    return cursor->last_address += vms__unzigzag(take_field(fields));
}

/* Time never runs backwards in a thread, even if it moved to a core whose counter lags. */
static inline void catch_up_with_ticks(vms__cursor *cursor) {
    uint64_t time_ns = vms__ticks_to_ns(&cursor->line, cursor->process, cursor->ticks);
    if (time_ns > cursor->event.time_ns)
        cursor->event.time_ns = time_ns;
}

static inline vms_event *begin_event(vms__cursor *cursor, vms_event_kind kind) {
    vms_event *event = &cursor->event;
    vms__open_frame top = cursor->depth ? cursor->frames[cursor->depth - 1] : (vms__open_frame){0};
    memset(&event->label, 0, sizeof *event - offsetof(vms_event, label));
    event->kind = kind;
    event->depth = cursor->depth;
    event->fn = top.fn;
    event->tier = top.tier;
    return event;
}

static inline bool push_frame(vms__cursor *cursor, vms_event_kind kind, vms_fn fn, vms_tier tier) {
    if (VMS_UNLIKELY(!VMS__RESERVE(cursor->frames, cursor->frame_capacity, cursor->depth + 1ULL))) {
        cursor->out_of_memory = true;
        return false;
    }
    cursor->frames[cursor->depth++] = (vms__open_frame){fn, tier};
    begin_event(cursor, kind);
    return true;
}

static inline bool pop_frame(vms__cursor *cursor, vms_event_kind kind) {
    if (VMS_UNLIKELY(cursor->depth <= 1)) {
        if (!cursor->depth || (cursor->hidden_frames && --cursor->hidden_frames))
            return false;
    }
    begin_event(cursor, kind);
    cursor->depth--;
    return true;
}

static bool reenter_frame(vms__cursor *cursor, vms__span *fields) {
    vms_fn fn = (vms_fn)take_field(fields);
    return push_frame(cursor, VMS_EVENT_REENTER, fn, (vms_tier)take_field(fields));
}

static void break_off(vms__cursor *cursor, vms_event_kind kind) {
    cursor->step = VMS__STEP_LEAVE_FRAMES;
    cursor->break_kind = kind;
    cursor->hidden_frames = cursor->hidden_hints = cursor->hints = 0;
    cursor->mark_length = 0;
}

static bool extend_mark(vms__cursor *cursor, vms__span text) {
    if (!cursor->mark && !(cursor->mark = malloc(MARK_CAPACITY + 1))) {
        cursor->out_of_memory = true;
        return false;
    }
    size_t length = (size_t)(text.end - text.at);
    if (length > MARK_CAPACITY - cursor->mark_length)
        length = MARK_CAPACITY - cursor->mark_length;
    memcpy(cursor->mark + cursor->mark_length, text.at, length);
    cursor->mark_length += length;
    cursor->mark[cursor->mark_length] = '\0';
    return true;
}

typedef enum field {
    FIELD_NONE,
    FIELD_ID,
    FIELD_ADDRESS,
    FIELD_NEW_ADDRESS,
    FIELD_AMOUNT,
    FIELD_COUNT,
    FIELD_LABEL,
    FIELD_LINE,
    FIELD_FLAGS,
    FIELD_FN,
    FIELD_TIER
} field;

/* The kinds that leave the stack alone. */
static const struct event_layout {
    vms_event_kind kind; /* VMS_EVENT_CALL marks a hole in the table. */
    field fields[7];
} event_layouts[] = {
    [VMS__EVENT_RUN_START] = {VMS_EVENT_RUN_START, {FIELD_NONE}},
    [VMS__EVENT_RUN_END] = {VMS_EVENT_RUN_END, {FIELD_NONE}},
    [VMS__EVENT_JUMP] = {VMS_EVENT_JUMP, {FIELD_ID}},
    [VMS__EVENT_BACKWARD_JUMP] = {VMS_EVENT_BACKWARD_JUMP, {FIELD_ID}},
    [VMS__EVENT_FAILURE] = {VMS_EVENT_FAILURE, {FIELD_LABEL}},
    [VMS__EVENT_INTERRUPT] = {VMS_EVENT_INTERRUPT, {FIELD_LABEL}},
    [VMS__EVENT_FRAME_SAVED] = {VMS_EVENT_FRAME_SAVED, {FIELD_ADDRESS}},
    [VMS__EVENT_CAPTURE] = {VMS_EVENT_CAPTURE, {FIELD_ID}},
    [VMS__EVENT_RESTORE] = {VMS_EVENT_RESTORE, {FIELD_ID}},
    [VMS__EVENT_ALLOC] = {VMS_EVENT_ALLOC,
                          {FIELD_ADDRESS, FIELD_AMOUNT, FIELD_LABEL, FIELD_LINE, FIELD_FLAGS}},
    [VMS__EVENT_DEATH] = {VMS_EVENT_DEATH, {FIELD_ADDRESS, FIELD_AMOUNT, FIELD_LABEL}},
    [VMS__EVENT_MOVE] = {VMS_EVENT_MOVE, {FIELD_ADDRESS, FIELD_NEW_ADDRESS}},
    [VMS__EVENT_GC_BEGIN] = {VMS_EVENT_GC_BEGIN, {FIELD_ID, FIELD_FLAGS}},
    [VMS__EVENT_GC_END] = {VMS_EVENT_GC_END, {FIELD_ID, FIELD_FLAGS}},
    [VMS__EVENT_LOCK_WAIT] = {VMS_EVENT_LOCK_WAIT, {FIELD_LABEL, FIELD_AMOUNT}},
    [VMS__EVENT_JIT] = {VMS_EVENT_JIT,
                        {FIELD_ID, FIELD_FN, FIELD_LINE, FIELD_LABEL, FIELD_TIER, FIELD_COUNT}},
    [VMS__EVENT_SAMPLE] = {VMS_EVENT_SAMPLE, {FIELD_FN, FIELD_LINE, FIELD_TIER}},
};

static void decode_fields(vms__cursor *cursor, const struct event_layout *layout,
                          vms__span fields) {
    vms_event *event = begin_event(cursor, layout->kind);
    for (const field *next = layout->fields; *next != FIELD_NONE; next++) {
        bool is_address = *next == FIELD_ADDRESS || *next == FIELD_NEW_ADDRESS;
        uint64_t value = is_address ? take_address(cursor, &fields) : take_field(&fields);
        switch (*next) {
        case FIELD_NEW_ADDRESS:
            event->new_id = value;
            break;
        case FIELD_AMOUNT:
            event->amount = value;
            break;
        case FIELD_COUNT:
            event->count = value;
            break;
        case FIELD_LABEL:
            event->label = (vms_label)value;
            break;
        case FIELD_LINE:
            event->line = (uint32_t)value;
            break;
        case FIELD_FLAGS:
            event->flags = (uint32_t)value;
            break;
        case FIELD_FN:
            event->fn = value ? (vms_fn)value : event->fn;
            break;
        case FIELD_TIER:
            event->tier = (vms_tier)value;
            break;
        default:
            event->id = value;
        }
    }
}

/* This and decode_event are false when the bytes gave nothing to report. */
static bool decode_other(vms__cursor *cursor) {
    uint8_t kind = take_byte(&cursor->bytes);
    size_t length = take_byte(&cursor->bytes);
    vms__span fields = cursor->bytes;
    if (length < (size_t)(fields.end - fields.at))
        fields.end = fields.at + length;
    cursor->bytes.at = fields.end;

    switch (kind) {
    case VMS__EVENT_REENTER:
        return reenter_frame(cursor, &fields);
    case VMS__EVENT_LEAVE:
        return pop_frame(cursor, VMS_EVENT_LEAVE);
    case VMS__EVENT_UNWIND:
        return pop_frame(cursor, VMS_EVENT_UNWIND);
    case VMS__EVENT_TRACE_STOP:
        break_off(cursor, VMS_EVENT_STOP);
        return false;
    case VMS__EVENT_TIER:
        if (cursor->depth)
            cursor->frames[cursor->depth - 1].tier = (vms_tier)take_field(&fields);
        begin_event(cursor, VMS_EVENT_TIER);
        return cursor->depth > 0;
    case VMS__EVENT_MARK:
    case VMS__EVENT_MARK_PART:
        if (!extend_mark(cursor, vms__take_span(&fields)) || kind == VMS__EVENT_MARK_PART)
            return false;
        begin_event(cursor, VMS_EVENT_MARK)->text = cursor->mark;
        cursor->mark_length = 0;
        return true;
    default:
        if (kind >= sizeof event_layouts / sizeof *event_layouts || !event_layouts[kind].kind)
            return false;
        decode_fields(cursor, &event_layouts[kind], fields);
        return true;
    }
}

static inline bool decode_event(vms__cursor *cursor) {
    uint64_t head = take_field(&cursor->bytes);
    unsigned form = head & ((1U << VMS__FORM_BITS) - 1);
    cursor->ticks += head >> VMS__FORM_BITS;
    catch_up_with_ticks(cursor);
    if (form == VMS__FORM_RETURN)
        return pop_frame(cursor, VMS_EVENT_RETURN);
    if (form == VMS__FORM_OTHER)
        return decode_other(cursor);

    vms_fn fn = (vms_fn)take_field(&cursor->bytes);
    uint64_t arguments = VMS_UNKNOWN;
    if (form == VMS__FORM_CALL) {
        cursor->last_tier = (vms_tier)take_field(&cursor->bytes);
        arguments = take_field(&cursor->bytes) - 1;
    }
    bool pushed = push_frame(cursor, VMS_EVENT_CALL, fn, cursor->last_tier);
    cursor->event.count = arguments;
    return pushed;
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
    cursor->ticks = take_field(&cursor->bytes);
    cursor->last_address = cursor->last_tier = 0;
    uint64_t depth = take_field(&cursor->bytes);
    uint64_t hints = take_field(&cursor->bytes);
    if (hints > VMS__TRACE_HINT_FRAMES)
        hints = VMS__TRACE_HINT_FRAMES;

    /* Only the depth betrays that the last chunk of the buffer before is missing. */
    uint64_t own_depth = cursor->depth + (cursor->hidden_frames ? cursor->hidden_frames - 1 : 0);
    bool missed = cursor->missed_events || buffer != cursor->next_buffer;
    if (missed || depth != own_depth) {
        break_off(cursor, missed || buffer ? VMS_EVENT_GAP : VMS_EVENT_KINDS);
        cursor->hints = hints;
        cursor->hidden_hints = depth > hints ? depth - hints : 0;
    } else {
        for (uint64_t field_count = 2 * hints; field_count; field_count--)
            take_field(&cursor->bytes);
    }
    cursor->missed_events = false;
    cursor->next_buffer = buffer + 1;
}

static void take_piece(vms__cursor *cursor, const vms__piece *piece) {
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

static bool step_through_break(vms__cursor *cursor) {
    switch (cursor->step) {
    case VMS__STEP_LEAVE_FRAMES:
        if (cursor->depth)
            return pop_frame(cursor, VMS_EVENT_LEAVE);
        cursor->step = VMS__STEP_REENTER_TRUNCATED;
        catch_up_with_ticks(cursor);
        return begin_event(cursor, cursor->break_kind)->kind != VMS_EVENT_KINDS;
    case VMS__STEP_REENTER_TRUNCATED:
        cursor->step = VMS__STEP_REENTER_HINTS;
        cursor->hidden_frames = cursor->hidden_hints;
        return cursor->hidden_frames && push_frame(cursor, VMS_EVENT_REENTER, VMS_FN_TRUNCATED, 0);
    default:
        if (cursor->hints) {
            cursor->hints--;
            return reenter_frame(cursor, &cursor->bytes);
        }
        cursor->step = VMS__STEP_DECODE;
        return false;
    }
}

bool vms__cursor_advance(vms__cursor *cursor) {
    while (!cursor->out_of_memory) {
        if (VMS_UNLIKELY(cursor->step != VMS__STEP_DECODE)) {
            if (step_through_break(cursor))
                return true;
        } else if (VMS_LIKELY(cursor->bytes.at != cursor->bytes.end)) {
            if (decode_event(cursor))
                return true;
        } else if (cursor->next_piece <= cursor->last_piece) {
            take_piece(cursor, cursor->next_piece++);
        } else if (cursor->depth || cursor->missed_events) {
            break_off(cursor, cursor->missed_events ? VMS_EVENT_GAP : VMS_EVENT_KINDS);
            cursor->missed_events = false;
        } else {
            break;
        }
    }
    return false;
}

void vms__cursor_init(vms__cursor *cursor, const vms_reader *reader, const vms__piece *first,
                      const vms__piece *last) {
    *cursor = (vms__cursor){.event = {.process = first->process, .thread = first->thread},
                            .process = &reader->processes[first->process].info,
                            .next_piece = first,
                            .last_piece = last};
    while (first < last && first->offset)
        first++;
    cursor->ticks = first->offset ? 0 : first->first_ticks;
    catch_up_with_ticks(cursor);
}

void vms__cursor_release(vms__cursor *cursor) {
    free(cursor->frames);
    free(cursor->payload);
    free(cursor->mark);
    cursor->frames = NULL;
    cursor->payload = NULL;
    cursor->mark = NULL;
}
