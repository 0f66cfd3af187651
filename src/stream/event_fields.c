#include "stream/event_fields.h"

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

bool vms__decode_fields(vms_event *event, uint8_t kind, vms__span fields, uint64_t *last_address) {
    if (kind >= sizeof event_layouts / sizeof *event_layouts || !event_layouts[kind].kind)
        return false;
    const struct event_layout *layout = &event_layouts[kind];
    event->kind = layout->kind;
    for (const field *next = layout->fields; *next != FIELD_NONE; next++) {
        uint64_t value = vms__take_field(&fields);
        if (*next == FIELD_ADDRESS || *next == FIELD_NEW_ADDRESS)
            value = *last_address += vms__unzigzag(value);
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
    return true;
}
