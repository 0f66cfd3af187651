/* The gate decides whether a call of the allocator may enter the recorder.
 *
 * Such a call comes from any thread, with any lock of the program held. So it never waits without
 * bound. Code that frees something which such a call may be using first waits for the call to
 * leave. */
#ifndef VMSCOPE_RECORD_BLOCKS_GATE_H
#define VMSCOPE_RECORD_BLOCKS_GATE_H

#include "record/thread.h"

enum { VMS__MOST_BOUND_THREADS = 8 };

/* The threads of the VM that are bound to one OS thread, newest first. */
typedef struct vms__bound_threads {
    size_t count;
    vms_thread *all[VMS__MOST_BOUND_THREADS];
} vms__bound_threads;

void vms__gate_open(vms_recording *recording, size_t stack_margin);

/* Closes the gate, and waits until no call is inside. False if it was not open for `recording`. */
bool vms__gate_close(vms_recording *recording);

/* NULL if the call is not to be recorded. Otherwise the OS thread's own allocations are not
 * recorded until it leaves, and it is known not to hold the lock of the live objects. */
vms_recording *vms__gate_enter(void);
void vms__gate_leave(void);

/* These two are for a call that is inside, and fail if the roster stays taken. */
bool vms__gate_lock_roster(vms_recording *recording);
const vms__bound_threads *vms__gate_threads(vms_recording *recording);

/* Call it after a thread has been bound to `os_thread`, or taken off it. */
void vms__gate_rebound(int os_thread);

/* True if no call is inside at this moment, not even one of the caller's own. */
bool vms__gate_is_empty(void);

/* Once this returns, no call of the allocator uses `thread`. Hold none of the recorder's locks. */
void vms__gate_forget(vms_thread *thread);

#endif
