#include "os/thread_state.h"

#include <stdio.h>
#include <string.h>

#include "os/private_descriptors.h"

vms__os_state vms__os_state_of(int os_thread) {
    char path[64], text[64] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", os_thread);
    ssize_t length = vms__private_read_file(path, text, sizeof text);
    /* The state follows the thread's name, which may hold any character. */
    const char *name_end = length > 2 ? memrchr(text, ')', (size_t)length - 2) : NULL;
    if (!name_end)
        return VMS__OS_UNKNOWN;
    return name_end[2] == 'R' ? VMS__OS_RUNNABLE : VMS__OS_ASLEEP;
}
