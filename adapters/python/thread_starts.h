/* Sees Python start threads, and tells where a thread came from. Needs the global lock. */
#ifndef VMSCOPE_PYTHON_THREAD_STARTS_H
#define VMSCOPE_PYTHON_THREAD_STARTS_H

#include "threads.h"

void thread_starts_install(void);

/* Call it as own_work. `buffer` is for the name. */
thread_origin thread_starts_origin(const PyThreadState *state, char buffer[TEXT_SIZE]);

#endif
