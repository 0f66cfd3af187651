#include "record/trace/trace.h"

#include <stdlib.h>
#include <string.h>

#include "os/errno_guard.h"
#include "record/tree/frames.h"

enum { LARGEST_EVENT = 288, MOST_TRACE_BUFFERS = 4096, MARK_PART = 240, LONGEST_MARK = 1024 };

static bool frame_is_traced(const vms__frame *frame) {
    return frame->token != VMS__TOKEN_FLOOR && !vms__is_outside(frame->node);
}

static void begin_buffer(vms_thread *thread) {
    vms__thread_trace *trace = &thread->trace;
    uint32_t keys[VMS__TRACE_HINT_FRAMES];
    size_t depth = 0;
    for (const vms__frame *frame = thread->head.top; frame > thread->frames; frame--)
        if (frame_is_traced(frame) && depth++ < VMS__TRACE_HINT_FRAMES)
            keys[depth - 1] = frame->node->key;
    size_t count = vms__min(depth, VMS__TRACE_HINT_FRAMES);

    trace->last_moment = vms__max(trace->last_moment, thread->moment);
    trace->last_address = 0;
    trace->tier = 0;
    trace->limit = trace->buffer->bytes + VMS__TRACE_BUFFER_SIZE - LARGEST_EVENT;
    uint8_t *at = vms__varint_put(trace->buffer->bytes, trace->last_moment);
    at = vms__varint_put(vms__varint_put(at, depth), count);
    while (count--)
        at = vms__varint_put(vms__varint_put(at, VMS__KEY_FN(keys[count])),
                             VMS__KEY_TIER(keys[count]));
    vms__trace_commit(thread, at);
}

static bool drop_event(vms_thread *thread, vms__loss why) {
    vms__thread_lose(thread, why, 1);
    /* Skipping a number tells a reader that events are missing, so that it takes the stack from the
     * start of the next buffer. */
    thread->trace.next_index += thread->trace.at != NULL;
    thread->trace.at = NULL;
    return false;
}

bool vms__trace_refill(vms_thread *thread) {
    VMS__KEEP_ERRNO;
    vms_recording *recording = thread->recording;
    vms__thread_trace *trace = &thread->trace;
    if (!thread->id && trace->buffer) {
        begin_buffer(thread);
        return true;
    }
    if (!recording->options->trace_ring &&
        VMS__PEEK(recording->trace_bytes) >= recording->options->trace_limit)
        return drop_event(thread, VMS__LOSS_TRACE_LIMIT);
    vms__trace_buffer *buffer =
        VMS__PEEK(recording->trace_buffers) < MOST_TRACE_BUFFERS ? malloc(sizeof *buffer) : NULL;
    if (!buffer)
        return drop_event(thread, VMS__LOSS_TRACE_BEHIND);
    memset(buffer, 0, offsetof(vms__trace_buffer, bytes));
    buffer->index = trace->next_index++;
    vms__trace_buffer *finished = trace->buffer;
    trace->buffer = buffer;
    begin_buffer(thread);
    if (thread->id && !recording->options->trace_ring) {
        /* Bytes are claimed a buffer at a time, and the last buffer gets what is left. */
        uint64_t claimed = VMS__ADD(recording->trace_bytes, VMS__TRACE_BUFFER_SIZE);
        uint64_t excess = vms__since(recording->options->trace_limit, claimed);
        trace->limit -= vms__min(excess, (size_t)(trace->limit - trace->at));
    }
    if (finished) {
        VMS__PUBLISH(finished->next, buffer);
        if (VMS__ADD(recording->trace_buffers, 1) % 8 == 0)
            vms__service_ask(&recording->service.trace_waiting);
    } else {
        VMS__PUBLISH(trace->oldest, buffer);
    }
    return true;
}

static uint8_t *open_other_event(vms_thread *thread, vms__event_kind kind) {
    uint8_t *at = vms__trace_open(thread, VMS__FORM_OTHER);
    *at = (uint8_t)kind;
    return at + 2;
}

static void commit_other_event(vms_thread *thread, uint8_t *fields, uint8_t *end) {
    fields[-1] = (uint8_t)(end - fields);
    vms__trace_commit(thread, end);
}

void vms__trace_event(vms_thread *thread, vms__event_kind kind, unsigned addresses,
                      const uint64_t *fields, size_t count) {
    if (!vms__trace_has_room(thread))
        return;
    uint8_t *start = open_other_event(thread, kind), *at = start, *kept = start;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = fields[i];
        if (addresses >> i & 1) {
            value = vms__zigzag(fields[i] - thread->trace.last_address);
            thread->trace.last_address = fields[i];
        }
        at = vms__varint_put(at, value);
        kept = value ? at : kept;
    }
    commit_other_event(thread, start, kept);
}

void vms__trace_switch(vms_thread *thread, bool on) {
    thread->trace.on = true;
    if (!on) {
        uint64_t now = thread->moment;
        thread->moment = vms__min(now, VMS__PEEK(thread->recording->trace_stop_moment));
        vms__trace_event(thread, VMS__EVENT_TRACE_STOP, 0, NULL, 0);
        thread->moment = now;
        thread->trace.on = false;
        return;
    }
    /* A buffer that begins on the way must show only the frames that have reentered so far. */
    vms__frame *top = thread->head.top;
    for (thread->head.top = thread->frames; thread->head.top < top; thread->head.top++)
        if (frame_is_traced(thread->head.top + 1))
            vms__trace_push(thread, thread->head.top[1].node->key, false);
}

static bool traced_probe_begin(vms_thread *thread) {
    return vms__event_begin(thread) && thread->trace.on;
}

void vms_trace_arguments(vms_thread *thread, uint32_t count) {
    if (thread)
        thread->trace.arguments = count + 1;
}

void vms_trace_jump(vms_thread *thread, uint32_t target, bool backward) {
    if (traced_probe_begin(thread) && !vms__is_outside(thread->head.top->node))
        VMS__TRACE(thread, backward ? VMS__EVENT_BACKWARD_JUMP : VMS__EVENT_JUMP, target);
}

void vms_trace_failure(vms_thread *thread, vms_label what) {
    if (traced_probe_begin(thread))
        VMS__TRACE(thread, VMS__EVENT_FAILURE, what);
}

void vms_trace_interrupt(vms_thread *thread, vms_label what) {
    if (traced_probe_begin(thread))
        VMS__TRACE(thread, VMS__EVENT_INTERRUPT, what);
}

void vms_trace_running(vms_thread *thread, bool running) {
    if (traced_probe_begin(thread))
        vms__trace_event(thread, running ? VMS__EVENT_RUN_START : VMS__EVENT_RUN_END, 0, NULL, 0);
}

void vms_trace_frame_saved(vms_thread *thread, uintptr_t address) {
    if (traced_probe_begin(thread))
        VMS__TRACE_OBJECTS(thread, VMS__EVENT_FRAME_SAVED, 1, address);
}

void vms_trace_mark(vms_thread *thread, const char *text) {
    if (!text || !traced_probe_begin(thread))
        return;
    size_t left = strnlen(text, LONGEST_MARK);
    /* All parts go in one buffer, because a reader may lack the one before. */
    if (thread->trace.at && thread->trace.limit - thread->trace.at < (ptrdiff_t)left + 64)
        thread->trace.limit = thread->trace.at;
    do {
        if (!vms__trace_has_room(thread))
            return;
        size_t size = vms__min(left, MARK_PART);
        left -= size;
        uint8_t *start = open_other_event(thread, left ? VMS__EVENT_MARK_PART : VMS__EVENT_MARK);
        uint8_t *at = vms__varint_put(start, size);
        memcpy(at, text, size);
        text += size;
        commit_other_event(thread, start, at + size);
    } while (left);
}
