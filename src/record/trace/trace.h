/* Encodes a thread's events into its buffers. Owner only, and only while `trace.on`. */
#ifndef VMSCOPE_RECORD_TRACE_TRACE_H
#define VMSCOPE_RECORD_TRACE_TRACE_H

#include "format/varint.h"
#include "record/thread.h"

enum { VMS__TRACE_BUFFER_SIZE = 32 << 10 };

/* A thread's buffers form a list. The owner fills the last, and the writer frees the others. */
typedef struct vms__trace_buffer {
    struct vms__trace_buffer *next; /* Published when this one is finished. */
    uint32_t index;
    uint32_t committed; /* Published after each event. */
    uint32_t written;   /* The writer's. */
    uint8_t bytes[VMS__TRACE_BUFFER_SIZE];
} vms__trace_buffer;

/* Call it when tracing has been stopped or started since this thread's last probe. */
void vms__trace_switch(vms_thread *thread, bool on);

/* Starts another buffer. False, with the loss counted, if there is none to be had. */
bool vms__trace_refill(vms_thread *thread);

/* Bit n of `addresses` says that field n is an address. */
void vms__trace_event(vms_thread *thread, vms__event_kind kind, unsigned addresses,
                      const uint64_t *fields, size_t count);

#define VMS__TRACE_OBJECTS(thread, kind, addresses, ...)                                           \
    ((thread)->trace.on                                                                            \
         ? vms__trace_event(thread, kind, addresses, (const uint64_t[]){__VA_ARGS__},              \
                            sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))            \
         : (void)0)
#define VMS__TRACE(thread, kind, ...) VMS__TRACE_OBJECTS(thread, kind, 0, __VA_ARGS__)

/* Needs room. Returns where the event's fields go. */
static inline uint8_t *vms__trace_open(vms_thread *thread, unsigned form) {
    vms__thread_trace *trace = &thread->trace;
    uint64_t elapsed = vms__since(trace->last_moment, thread->moment);
    trace->last_moment += elapsed;
    return vms__varint_put(trace->at, elapsed << VMS__FORM_BITS | form);
}

static inline bool vms__trace_has_room(vms_thread *thread) {
    return VMS_LIKELY(thread->trace.at != NULL && thread->trace.at < thread->trace.limit) ||
           vms__trace_refill(thread);
}

static inline void vms__trace_commit(vms_thread *thread, uint8_t *end) {
    thread->trace.at = end;
    VMS__PUBLISH(thread->trace.buffer->committed, (uint32_t)(end - thread->trace.buffer->bytes));
}

/* Call both before the stack changes, since a new buffer starts with the stack as it is. */
static inline void vms__trace_push(vms_thread *thread, uint32_t key, bool is_call) {
    vms__thread_trace *trace = &thread->trace;
    if (!is_call) {
        VMS__TRACE(thread, VMS__EVENT_REENTER, VMS__KEY_FN(key), VMS__KEY_TIER(key));
        return;
    }
    if (!vms__trace_has_room(thread))
        return;
    bool plain = VMS__KEY_TIER(key) == trace->tier && !trace->arguments;
    uint8_t *at = vms__trace_open(thread, plain ? VMS__FORM_PLAIN_CALL : VMS__FORM_CALL);
    at = vms__varint_put(at, VMS__KEY_FN(key));
    if (!plain) {
        trace->tier = VMS__KEY_TIER(key);
        at = vms__varint_put(vms__varint_put(at, trace->tier), trace->arguments);
    }
    vms__trace_commit(thread, at);
}

static inline void vms__trace_pop(vms_thread *thread, vms__event_kind how) {
    if (how)
        vms__trace_event(thread, how, 0, NULL, 0);
    else if (vms__trace_has_room(thread))
        vms__trace_commit(thread, vms__trace_open(thread, VMS__FORM_RETURN));
}

#endif
