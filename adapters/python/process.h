/* Keeps the profile whole across forks and os._exit. */
#ifndef VMSCOPE_PYTHON_PROCESS_H
#define VMSCOPE_PYTHON_PROCESS_H

#include <vmscope/vmscope.h>

/* `stop` ends the recording before os._exit. Needs the global lock. */
void process_install(vms_status (*stop)(void));

/* Starts recording in a child that C code forked, if that is still to do. Needs the global lock. */
void process_follow_fork(void);

#endif
