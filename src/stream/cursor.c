#include "stream/cursor.h"

#include <stdlib.h>
#include <string.h>

#include "stream/cursor_pieces.h"
#include "stream/event_fields.h"

enum { MARK_CAPACITY = 4096 };

static uint8_t take_byte(vms__span *bytes) { return bytes->at < bytes->end ? *bytes->at++ : 0; }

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
    vms_fn fn = (vms_fn)vms__take_field(fields);
    return push_frame(cursor, VMS_EVENT_REENTER, fn, (vms_tier)vms__take_field(fields));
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

/* Decodes an event in the long form, which gives its kind and its length. Like decode_event, it is
 * false when the bytes gave nothing to report. */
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
        vms__cursor_break_off(cursor, VMS_EVENT_STOP);
        return false;
    case VMS__EVENT_TIER:
        if (cursor->depth)
            cursor->frames[cursor->depth - 1].tier = (vms_tier)vms__take_field(&fields);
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
        return vms__decode_fields(begin_event(cursor, VMS_EVENT_KINDS), kind, fields,
                                  &cursor->last_address);
    }
}

static inline bool decode_event(vms__cursor *cursor) {
    uint64_t head = vms__take_field(&cursor->bytes);
    unsigned form = head & ((1U << VMS__FORM_BITS) - 1);
    cursor->ticks += head >> VMS__FORM_BITS;
    catch_up_with_ticks(cursor);
    if (form == VMS__FORM_RETURN)
        return pop_frame(cursor, VMS_EVENT_RETURN);
    if (form == VMS__FORM_OTHER)
        return decode_other(cursor);

    vms_fn fn = (vms_fn)vms__take_field(&cursor->bytes);
    uint64_t arguments = VMS_UNKNOWN;
    if (form == VMS__FORM_CALL) {
        cursor->last_tier = (vms_tier)vms__take_field(&cursor->bytes);
        arguments = vms__take_field(&cursor->bytes) - 1;
    }
    bool pushed = push_frame(cursor, VMS_EVENT_CALL, fn, cursor->last_tier);
    cursor->event.count = arguments;
    return pushed;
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
            vms__cursor_take_piece(cursor, cursor->next_piece++);
        } else if (cursor->depth || cursor->missed_events) {
            vms__cursor_break_off(cursor, cursor->missed_events ? VMS_EVENT_GAP : VMS_EVENT_KINDS);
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
