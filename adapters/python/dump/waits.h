/* What a thread or a task waits for, and who holds that. */
#ifndef VMSCOPE_PYTHON_DUMP_WAITS_H
#define VMSCOPE_PYTHON_DUMP_WAITS_H

#include "frames.h"

/* For a thread that sleeps on a futex other than the global lock's. `stacks` has all threads. */
void waits_explain_thread(py_stack *thread, const vmd_list *stacks);

/* For a task that waits for `future`. */
void waits_explain_task(py_stack *task, py_object future);

/* The thread with that ident, or NULL. */
py_stack *waits_thread_known_as(const vmd_list *stacks, uint64_t ident);

#endif
