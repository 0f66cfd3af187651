/* Turns that hold up an event loop. No loop says which tasks are ready, so those that were
 * suspended before a long turn ended, and then take their turns without a pause, count as such.
 * Owner only. */
#ifndef VMSCOPE_RECORD_TASKS_STALLS_H
#define VMSCOPE_RECORD_TASKS_STALLS_H

#include "record/tasks/task.h"

/* For the outermost turn on a thread, once the task has its times. */
void vms__stalls_turn_begins(vms_thread *thread, const vms_task *task);
void vms__stalls_turn_ends(vms_thread *thread, const vms_task *task);

#endif
