/* Who waits for the global lock, and who holds it.
 *
 * Python announces neither. But it waits for the lock on two condition variables, through the C
 * library, and those calls are redirected. Taking a free lock stays as it was.
 *
 * A free-threaded build has the lock too, should the user or an extension switch it on. Otherwise
 * its threads wait when one of them stops the world, which is seen in the same way. */
#ifndef VMSCOPE_PYTHON_GLOBAL_LOCK_H
#define VMSCOPE_PYTHON_GLOBAL_LOCK_H

#include "cpython.h"

void global_lock_install(void);

/* `os_thread` is a pthread_t. Any thread may ask. */
bool global_lock_is_awaited_by(unsigned long os_thread);

/* As global_lock_is_awaited_by, for a wait until the world resumes. */
bool global_lock_has_stopped(unsigned long os_thread);

/* The host's global_lock_holder. */
uint32_t global_lock_holder(void *context);

#endif
