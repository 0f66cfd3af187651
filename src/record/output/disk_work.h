/* Lets a process that is ending tell a writer that waits for a disk from one that is stuck. */
#ifndef VMSCOPE_RECORD_OUTPUT_DISK_WORK_H
#define VMSCOPE_RECORD_OUTPUT_DISK_WORK_H

#include <stdbool.h>

/* These need the writer's lock. */
void vms__disk_work_begin(void);
void vms__disk_work_end(void);

/* Safe in signal handlers. */
bool vms__disk_work_is_under_way(void);

#endif
