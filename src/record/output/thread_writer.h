#ifndef VMSCOPE_RECORD_OUTPUT_THREAD_WRITER_H
#define VMSCOPE_RECORD_OUTPUT_THREAD_WRITER_H

#include "record/thread.h"

/* Encodes what has changed in a thread, and adds it to the totals that vms_results gives. Needs the
 * writer's lock. */
void vms__thread_write(vms_thread *thread, vms__encoder *encoder);

/* Encodes all the nodes and places of a thread that has ended. Needs the same lock. */
void vms__thread_write_paths(vms_thread *thread, vms__encoder *encoder);

#endif
