/* Collections of cycles, seen through gc.callbacks. Needs the global lock. */
#ifndef VMSCOPE_PYTHON_COLLECTOR_H
#define VMSCOPE_PYTHON_COLLECTOR_H

#include "cpython.h"

/* Does nothing unless the recording needs collections. False with an exception set. */
bool collector_install(void);
void collector_uninstall(void);

/* Any thread may ask. */
bool collector_is_running(void);

#endif
