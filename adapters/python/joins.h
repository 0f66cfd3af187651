/* Finds the tasks that an asyncio task waits for. Needs the global lock. */
#ifndef VMSCOPE_PYTHON_JOINS_H
#define VMSCOPE_PYTHON_JOINS_H

#include "tasks.h"

/* For a task that has just begun to await `future`, in `frames`, which are outermost first. */
void joins_report(py_thread *thread, py_task *waiter, PyObject *future, py_frame *const *frames,
                  size_t depth);

#endif
