/* A thread of the VM. Every probe is given one, and each has its own call tree. */
#ifndef VMSCOPE_THREAD_H
#define VMSCOPE_THREAD_H

#include "recording.h"

VMS_BEGIN_API

/* Starts a thread with an empty stack, on the calling OS thread. `name` may be NULL. `parent` is
 * the vms_thread_id of the thread that started it, or 0. `data` is for the VM's own use. The result
 * is NULL if the recording is NULL or stopped, or without memory. */
VMS_API vms_thread *vms_thread_begin(vms_recording *recording, const char *name, uint32_t parent,
                                     void *data) VMS_OR(NULL);

/* Ends a thread, also after vms_stop. No callback sees it once this returns, and no other thread
 * may still be sampling it. Until then it gains time, even if its OS thread is gone. Owner only. */
VMS_API void vms_thread_end(vms_thread *thread) VMS_OR_NOTHING;

/* Ids count from 1 in each recording. Both are safe in signal handlers. */
VMS_API uint32_t vms_thread_id(const vms_thread *thread) VMS_OR(0);
VMS_API void *vms_thread_data(const vms_thread *thread) VMS_OR(NULL);

/* The name is copied. The last one is shown, and the `thread` option is matched against each. */
VMS_API void vms_thread_rename(vms_thread *thread, const char *name) VMS_OR_NOTHING;

enum {
    VMS_OS_THREAD_SELF = 0, /* The calling OS thread. */
    VMS_OS_THREAD_NONE = -1 /* None for now: the thread gains wall time, and no CPU time. */
};

/* Says which OS thread runs `thread` from now on, by its kernel thread id. Its CPU clock is the one
 * that the thread is charged by. With `trace`, vms_sample, vms_live_move and vms_visit_pointers
 * write events as the thread that is bound to their caller, so bind a thread wherever it moves. */
VMS_API void vms_thread_bind(vms_thread *thread, int os_thread) VMS_OR_NOTHING;

/* Measures the cost of the VM's hooks with the host's calibration_loop, and keeps the time out of
 * the profile. Call it when vms_calibration_due says so, at a point where the VM can run that
 * loop. It takes about a hundredth of the run. Owner only. */
VMS_API void vms_calibrate(vms_thread *thread) VMS_OR_NOTHING;

/* The rest of this file is private. It is here because inline probes compile against it, and it
 * cannot change without a new VMS_ABI. */

typedef struct vms__node {
    uint32_t key;             /* The function, with the tier in the top byte. */
    uint32_t mask;            /* The number of slots, less one. */
    struct vms__node **slots; /* Children by key. No slot is NULL. */
    uint64_t calls;           /* Written by the owner, read by the service thread (relaxed). */
    struct vms__node *only;   /* The slot of a node that has one child at most. */
} vms__node;

typedef struct vms__frame {
    vms__node *node;
    uintptr_t token;
} vms__frame;

typedef struct vms__thread_head {
    vms__frame *top;          /* Owner only. */
    vms__frame *last;         /* The last frame that there is room for. Owner only. */
    vms__node *current;       /* Written by the owner (release), read at each tick (acquire). */
    uint32_t detour;          /* Not 0 sends every probe out of line. Any thread writes it. */
    uint32_t calibration_due; /* Set by the service thread, cleared by the owner. */
    int64_t alloc_countdown;  /* Bytes until the next recorded allocation. Owner only. */
    uint64_t alloc_exact;     /* Objects of this size and above are always recorded. */
} vms__thread_head;

#define VMS__HEAD(thread) ((vms__thread_head *)(void *)(thread))
#define VMS__KEY(fn, tier) ((fn) | (tier) << 24)
#define VMS__PEEK(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)

/* True when it is time for vms_calibrate. Never allocates. Safe in signal handlers. */
static inline bool vms_calibration_due(vms_thread *thread) {
    return VMS_ENABLED && thread && VMS_UNLIKELY(VMS__PEEK(VMS__HEAD(thread)->calibration_due));
}

VMS_END_API

#endif
