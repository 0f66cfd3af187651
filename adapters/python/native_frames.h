/* Puts C frames into the stacks of allocations. Needs the global lock. */
#ifndef VMSCOPE_PYTHON_NATIVE_FRAMES_H
#define VMSCOPE_PYTHON_NATIVE_FRAMES_H

#include "threads.h"

/* Call it after stack_locate, on the thread itself. */
void native_frames_locate(py_thread *thread);

#endif
