/* Moves events from threads' buffers to the profile or the ring file. Needs the writer's lock. */
#ifndef VMSCOPE_RECORD_TRACE_TRACE_WRITER_H
#define VMSCOPE_RECORD_TRACE_TRACE_WRITER_H

#include "record/thread.h"

/* For a new stream: makes its ring file if it is to have one. */
void vms__trace_writer_begin(vms_recording *recording);

/* Without `unfinished`, buffers that are still being filled are left alone. */
void vms__trace_write(vms_recording *recording, vms_thread *threads, bool unfinished);

/* For a thread that makes no more events. */
void vms__trace_free_buffers(vms_thread *thread);

#endif
