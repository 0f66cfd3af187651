/* The tasks of asyncio, under any event loop. A task's turn is one resumption of its coroutine, so
 * no call hook is needed. Needs the global lock. */
#ifndef VMSCOPE_PYTHON_ASYNCIO_TASKS_H
#define VMSCOPE_PYTHON_ASYNCIO_TASKS_H

#include "cpython.h"

/* Takes the globals of asyncio.tasks. */
void asyncio_tasks_hook(PyObject *globals);

/* Follows the tasks that are older than the recording, from their present waits on. */
void asyncio_tasks_adopt(void);

/* False if `coroutine` is not that of a task. */
bool asyncio_tasks_begin_turn(PyObject *coroutine);

/* `result` is what the coroutine yielded or returned, or NULL. */
void asyncio_tasks_end_turn(PyObject *coroutine, PyObject *result);

#endif
