/* How far the trace of one thread has been decoded. cursor.h and cursor_pieces.h share this. */
#ifndef VMSCOPE_STREAM_CURSOR_STATE_H
#define VMSCOPE_STREAM_CURSOR_STATE_H

#include "stream/tick_clock.h"
#include "stream/trace_index.h"

typedef struct vms__open_frame {
    vms_fn fn;
    vms_tier tier;
} vms__open_frame;

/* Where events are missing or tracing stops, a cursor goes through these steps in order. */
typedef enum vms__cursor_step {
    VMS__STEP_DECODE,
    VMS__STEP_LEAVE_FRAMES,
    VMS__STEP_REENTER_TRUNCATED,
    VMS__STEP_REENTER_HINTS
} vms__cursor_step;

typedef struct vms__cursor {
    vms_event event; /* Before the first advance, its time is that of the thread's first buffer. */
    vms__span bytes;
    vms__cursor_step step;
    uint64_t ticks;
    uint64_t last_address;
    vms_tier last_tier;
    vms__tick_line line;
    const vms_process_info *process;

    vms__open_frame *frames;
    size_t frame_capacity;
    uint32_t depth;
    uint64_t hidden_frames; /* Callers that frames[0] stands for, after a gap. */

    /* The event to give once the open frames have been left. VMS_EVENT_KINDS is none. */
    vms_event_kind break_kind;
    uint64_t hidden_hints;
    uint64_t hints;

    const vms__piece *next_piece;
    const vms__piece *last_piece;
    uint64_t next_buffer;
    uint64_t next_offset; /* In the buffer before next_buffer. 0 when that cannot go on. */
    bool missed_events;
    uint8_t *payload;
    size_t payload_capacity;

    char *mark;
    size_t mark_length;
    bool out_of_memory;
} vms__cursor;

#endif
