/* Threads that a library starts for itself, such as a pool for linear algebra. The VM never hears
 * of them. So with native stacks the service thread adopts each one that turns out to be busy: it
 * begins a vms_thread for it. */
#ifndef VMSCOPE_RECORD_NATIVE_ADOPTION_H
#define VMSCOPE_RECORD_NATIVE_ADOPTION_H

#include <vmscope/map.h>
#include <vmscope/thread.h>

/* The service thread's own. All zero is empty. */
typedef struct vms__adoption {
    vms_map adopted; /* A vms_thread for each OS thread. */
    /* For each other unknown thread, its CPU time when it was first seen, plus one. */
    vms_map strangers;
    uint64_t next_look_ns;
} vms__adoption;

/* Both need private descriptors, and no lock. */
void vms__adoption_tend(vms_recording *recording, vms__adoption *adoption);
void vms__adoption_end(vms__adoption *adoption);

/* Such a thread has this as its data, and the VM's callbacks must never see it. */
extern char vms__adopted_mark;

/* Safe in signal handlers. */
bool vms__thread_is_adopted(const vms_thread *thread);

#endif
