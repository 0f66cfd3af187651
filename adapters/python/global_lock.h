/* Who waits for the global lock, and who holds it.
 *
 * Python announces neither. But it waits for the lock on two condition variables, through the C
 * library, and those calls are redirected. Taking a free lock stays as it was. */
#ifndef VMSCOPE_PYTHON_GLOBAL_LOCK_H
#define VMSCOPE_PYTHON_GLOBAL_LOCK_H

#include "cpython.h"

void global_lock_install(void);

/* `os_thread` is a pthread_t. Any thread may ask. */
bool global_lock_is_awaited_by(unsigned long os_thread);

/* The host's global_lock_holder. */
uint32_t global_lock_holder(void *context);

#endif
