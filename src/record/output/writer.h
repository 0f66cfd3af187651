/* Turns a recording into a stream of chunks. Each function takes the writer's lock. */
#ifndef VMSCOPE_RECORD_OUTPUT_WRITER_H
#define VMSCOPE_RECORD_OUTPUT_WRITER_H

#include "record/recording.h"

/* Starts a stream. `parent_stream` is 0 unless this is a forked child. */
void vms__writer_begin(vms_recording *recording, uint64_t parent_stream);

/* Writes all that has changed, and frees the threads that had ended. */
vms_status vms__writer_update(vms_recording *recording);

/* Ends the stream with an update, and begins one that needs nothing from it. Gives the moment at
 * which the two meet. */
uint64_t vms__writer_rotate(vms_recording *recording);

/* Writes only the trace's finished buffers. */
void vms__writer_drain_trace(vms_recording *recording);

/* An update and an end chunk, for a process that is about to end. The stream can still go on. */
void vms__writer_mark_end(vms_recording *recording, vms__end_reason reason, int signal_number);

/* The last update. */
vms_status vms__writer_end(vms_recording *recording);

/* Frees ended threads once the stream has ended too. */
void vms__writer_free_threads(vms_recording *recording);

void vms__writer_free(vms__writer *writer);

#endif
