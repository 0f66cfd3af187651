/* Says what a thread waits for, from the system call that it is in. */
#ifndef VMSCOPE_INSPECT_OS_WAITS_H
#define VMSCOPE_INSPECT_OS_WAITS_H

#include "inspect/os_threads.h"

typedef struct os_wait {
    vmd_wait_kind kind;
    char *what; /* For g_free. */
    uint64_t object;
    const os_thread *other_thread;
    int other_process;
} os_wait;

os_wait os_wait_of(os_threads *threads, const os_thread *thread);

#endif
