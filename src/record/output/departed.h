/* Objects, and the waits of tasks, may outlive the thread that their call paths belong to. After a
 * rotation the new stream needs those paths too, so they are kept for as long as any is in use.
 * Everything here needs the writer's lock. */
#ifndef VMSCOPE_RECORD_OUTPUT_DEPARTED_H
#define VMSCOPE_RECORD_OUTPUT_DEPARTED_H

#include "record/thread.h"

/* For a thread that is about to be freed. */
void vms__departed_keep(vms_thread *thread);

/* Defines in a new stream the threads that are still referred to, and lets go of the others. */
void vms__departed_write(vms_recording *recording, vms__encoder *encoder);

void vms__departed_forget(vms__writer *writer);

#endif
