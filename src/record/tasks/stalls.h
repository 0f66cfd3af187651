/* A stall is a turn that holds up an event loop. No loop says which tasks are ready. So a task
 * counts as held up if it was suspended before a long turn ended, and then takes its turn with no
 * pause in between. Owner only. */
#ifndef VMSCOPE_RECORD_TASKS_STALLS_H
#define VMSCOPE_RECORD_TASKS_STALLS_H

#include "record/tasks/task.h"

/* For the outermost turn on a thread, once the task has its times. */
void vms__stalls_turn_begins(vms_thread *thread, const vms_task *task);
void vms__stalls_turn_ends(vms_thread *thread, const vms_task *task);

#endif
