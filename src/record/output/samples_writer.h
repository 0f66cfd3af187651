/* Writes a thread's places and stretches. Both need the writer's lock. */
#ifndef VMSCOPE_RECORD_OUTPUT_SAMPLES_WRITER_H
#define VMSCOPE_RECORD_OUTPUT_SAMPLES_WRITER_H

#include "record/thread.h"

/* Ends a chunk of nodes or of places. */
void vms__paths_chunk_end(const vms_thread *thread, vms__encoder *encoder);

/* Writes the new ones among the thread's first `count`. */
void vms__places_write(vms_thread *thread, vms__encoder *encoder, size_t count);

void vms__stretches_write(const vms_thread *thread, vms__encoder *encoder, vms__stretches *list);

#endif
