/* Requests: regions that stand beneath a task's frames, and that one task can begin for another. */
#ifndef VMSCOPE_RECORD_TASKS_REQUESTS_H
#define VMSCOPE_RECORD_TASKS_REQUESTS_H

#include "record/tasks/task.h"

/* Puts the running task in the request that was begun for it, if there is one. Owner only. */
void vms__request_take_given(vms_thread *thread);

#endif
