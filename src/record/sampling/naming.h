/* Naming turns walks into spots in a thread's tree. A walk that the VM cannot name yet, or whose
 * stack is still to come, is kept, and its stretches point to it meanwhile. Everything here needs
 * the roster. The thread's lock must not be held, because the VM's callback must not run under
 * it. */
#ifndef VMSCOPE_RECORD_SAMPLING_NAMING_H
#define VMSCOPE_RECORD_SAMPLING_NAMING_H

#include "record/sampling/batch.h"

typedef struct vms__unnamed_walk {
    struct vms__unnamed_walk *next;
    vms__batched_walk *walk; /* NULL once it has been named. */
    vms__spot spot;
} vms__unnamed_walk;

vms__spot vms__name_walk(vms_thread *thread, vms__batched_walk *walk);

/* Names a walk as well as the VM can now, and never keeps it for later. */
vms__spot vms__name_walk_now(vms_thread *thread, vms__batched_walk *walk);

/* Names the walk of a running thread, and adds its stretch. */
void vms__name_running(vms_thread *thread, vms__batched_walk *walk);

typedef enum vms__naming_effort {
    VMS__NAME_NEW,     /* Only the thread's batch, unless its signal handler is using that. */
    VMS__NAME_ALL,     /* Also the walks that the VM turned down before. */
    VMS__NAME_OVERDUE, /* The same, for an update: those that have waited long get a last chance. */
    VMS__NAME_FINALLY  /* Nothing is left unnamed. */
} vms__naming_effort;

void vms__name_samples(vms_thread *thread, vms__naming_effort effort);

/* Frees what a thread's sampler holds. Needs no lock. */
void vms__naming_free(vms_thread *thread);

#endif
