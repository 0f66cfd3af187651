/* Clocks cannot tell a thread that waits for something from one that only waits for a core. The
 * second is still in the code that its next sample will find. */
#ifndef VMSCOPE_ADAPTERS_OS_THREAD_H
#define VMSCOPE_ADAPTERS_OS_THREAD_H

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef enum os_thread_state {
    OS_THREAD_UNKNOWN,
    OS_THREAD_RUNNABLE,
    OS_THREAD_ASLEEP
} os_thread_state;

/* `id` is the kernel's, for a thread of this process. */
static inline os_thread_state os_thread_state_of(int id) {
    char text[128];
    snprintf(text, sizeof text, "/proc/self/task/%d/stat", id);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return OS_THREAD_UNKNOWN;
    ssize_t length = read(file, text, sizeof text);
    close(file);
    const char *name_end = length > 2 ? memrchr(text, ')', (size_t)length - 2) : NULL;
    if (!name_end)
        return OS_THREAD_UNKNOWN;
    return name_end[2] == 'R' ? OS_THREAD_RUNNABLE : OS_THREAD_ASLEEP;
}

#endif
