#include "os/thread_state.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/private_descriptors.h"

/* The text ends with a NUL, and the result is its length. */
static size_t read_thread_file(int os_thread, const char *file, char *text, size_t capacity) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/%s", os_thread, file);
    ssize_t length = vms__private_read_file(path, text, capacity - 1);
    text[length > 0 ? length : 0] = '\0';
    return length > 0 ? (size_t)length : 0;
}

vms__os_state vms__os_state_of(int os_thread) {
    char text[64] = "";
    size_t length = read_thread_file(os_thread, "stat", text, sizeof text);
    /* The state follows the thread's name, which may hold any character. */
    const char *name_end = length > 2 ? memrchr(text, ')', length - 2) : NULL;
    if (!name_end)
        return VMS__OS_UNKNOWN;
    return name_end[2] == 'R' ? VMS__OS_RUNNABLE : VMS__OS_ASLEEP;
}

/* The file lists a system call and its arguments, and ends with sp and pc. */
vms__machine_state vms__os_sleeping_at(int os_thread) {
    char text[256] = "";
    size_t length = read_thread_file(os_thread, "syscall", text, sizeof text);
    const char *pc = memrchr(text, ' ', length);
    const char *sp = pc ? memrchr(text, ' ', (size_t)(pc - text)) : NULL;
    return sp ? (vms__machine_state){.pc = strtoull(pc, NULL, 16), .sp = strtoull(sp, NULL, 16)}
              : (vms__machine_state){0};
}

void vms__os_thread_name(int os_thread, char *name, size_t capacity) {
    size_t length = read_thread_file(os_thread, "comm", name, capacity);
    if (length && name[length - 1] == '\n')
        name[length - 1] = '\0';
}

void vms__each_os_thread(void (*visit)(void *context, int os_thread), void *context) {
    int folder = (int)syscall(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_DIRECTORY);
    if (folder < 0)
        return;
    _Alignas(struct dirent64) char entries[4096] = "";
    for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;)
        for (long at = 0; at < size;) {
            unsigned short length;
            memcpy(&length, entries + at + offsetof(struct dirent64, d_reclen), sizeof length);
            const char *name = entries + at + offsetof(struct dirent64, d_name);
            if (name[0] != '.')
                visit(context, (int)strtol(name, NULL, 10));
            at += length;
        }
    vms__private_close(folder);
}
