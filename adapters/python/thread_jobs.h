/* Work that a task hands to another thread stays in the task's regions.
 *
 * asyncio.to_thread, anyio and asgiref all copy the task's context, and run the job in that copy.
 * So a copy that may be made inside a region gets a task, whose turns are its runs on other
 * threads. Needs the global lock. */
#ifndef VMSCOPE_PYTHON_THREAD_JOBS_H
#define VMSCOPE_PYTHON_THREAD_JOBS_H

#include "cpython.h"

/* Takes the globals of contextvars. */
void thread_jobs_hook(PyObject *globals);

#endif
