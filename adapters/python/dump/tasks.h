/* The asyncio tasks of another process. */
#ifndef VMSCOPE_PYTHON_DUMP_TASKS_H
#define VMSCOPE_PYTHON_DUMP_TASKS_H

#include "frames.h"

/* Adds the interpreter's unfinished tasks to `stacks`, which has its threads from `first` on. */
void tasks_read(uintptr_t interpreter, py_object modules, vmd_list *stacks, size_t first);

#endif
