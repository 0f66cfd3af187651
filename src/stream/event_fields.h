/* The fields of the trace's events. */
#ifndef VMSCOPE_STREAM_EVENT_FIELDS_H
#define VMSCOPE_STREAM_EVENT_FIELDS_H

#include "stream/trace_index.h"

/* Most fields of a trace fit in a byte. */
static inline uint64_t vms__take_field(vms__span *bytes) {
    if (VMS_LIKELY(bytes->at < bytes->end && *bytes->at < 0x80))
        return *bytes->at++;
    return vms__take_number(bytes);
}

/* Gives `event` the kind and fields of an event that leaves the stack alone. `kind` is the number
 * in the file. False for any other kind of event. */
bool vms__decode_fields(vms_event *event, uint8_t kind, vms__span fields, uint64_t *last_address);

#endif
