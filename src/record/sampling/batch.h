/* The queue from a thread's signal handler to whoever names its walks. Each side takes the whole
 * batch out of the thread while it works on it, so neither ever waits for the other. */
#ifndef VMSCOPE_RECORD_SAMPLING_BATCH_H
#define VMSCOPE_RECORD_SAMPLING_BATCH_H

#include "record/thread.h"

typedef enum vms__walk_kind {
    VMS__WALK_WHOLE,
    VMS__WALK_FAILED,
    VMS__WALK_DEFERRED,
    VMS__WALK_SUBMITTED, /* Not a sample, but the stack of the deferred ones before it. */
    /* The stack was too deep to walk again so soon. The sample goes where the last deep one
     * went. */
    VMS__WALK_STILL_DEEP
} vms__walk_kind;

enum { VMS__DEEP_STACK = 1000 };

typedef struct vms__batched_walk {
    uint64_t time_ns;
    uint64_t cpu_ns;
    uint64_t queued_ns; /* Spent waiting for a core since the interrupt before. */
    vms__node *node; /* The running call. Without calls, the node that sampled stacks go under. */
    uintptr_t address;
    vms__serials instances;
    uint32_t depth;
    uint8_t kind;
    uint8_t state;
    bool is_cut;
    bool is_unwound; /* Its machine stack was followed to the end. */
    uint16_t machine_depth;
    _Alignas(16) unsigned char frames[]; /* The VM's, and then the machine's. */
} vms__batched_walk;

/* Pages of its own, so that a handler can make and grow one. */
typedef struct vms__batch {
    size_t size;
    size_t used;
    _Alignas(16) unsigned char walks[];
} vms__batch;

static inline size_t vms__frame_size(const vms_recording *recording) {
    return recording->host.name_stack ? recording->host.frame_size : sizeof(vms_location);
}

static inline size_t vms__walk_size(const vms_recording *recording, size_t depth) {
    return sizeof(vms__batched_walk) + ((depth * vms__frame_size(recording) + 15) & ~(size_t)15);
}

static inline size_t vms__machine_frames_size(const vms__batched_walk *walk) {
    return (walk->machine_depth * sizeof(vms__machine_frame) + 15) & ~(size_t)15;
}

static inline size_t vms__whole_walk_size(const vms_recording *recording,
                                          const vms__batched_walk *walk) {
    return vms__walk_size(recording, walk->depth) + vms__machine_frames_size(walk);
}

static inline vms__machine_frame *vms__machine_frames_of(const vms_recording *recording,
                                                         const vms__batched_walk *walk) {
    return (vms__machine_frame *)((uintptr_t)walk + vms__walk_size(recording, walk->depth));
}

static inline vms__batched_walk *vms__batch_at(vms__batch *batch, size_t offset) {
    return (vms__batched_walk *)(void *)(batch->walks + offset);
}

/* Makes room for `bytes` more in `*batch`, which may be NULL. Safe in signal handlers. */
bool vms__batch_reserve(vms__batch **batch, size_t bytes);
void vms__batch_free(vms__batch *batch);

/* Bracket adding to a thread's batch, which may be NULL. False if this has interrupted another. */
bool vms__batch_borrow(vms_thread *thread, vms__batch **batch);
void vms__batch_return(vms_thread *thread, vms__batch *batch);

/* The thread's batch if it has any walks, or NULL. With `insist`, waits a moment for a handler that
 * is adding to it. Both need the roster. */
vms__batch *vms__batch_collect(vms_thread *thread, bool insist);
void vms__batch_recycle(vms_thread *thread, vms__batch *batch);

/* For a thread that no handler can see any more. */
void vms__batch_discard(vms_thread *thread);

#endif
