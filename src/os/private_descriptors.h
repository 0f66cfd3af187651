/* A thread with a table of descriptors of its own can open files without the program ever seeing a
 * number taken, and the program can neither close nor inherit them. */
#ifndef VMSCOPE_OS_PRIVATE_DESCRIPTORS_H
#define VMSCOPE_OS_PRIVATE_DESCRIPTORS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Gives the calling thread an empty table, for good. False if it still shares the program's. */
bool vms__descriptors_make_private(void);

/* Runs `work` on a new thread with such a table, and waits for it. False if it could not be run. */
bool vms__with_private_descriptors(void (*work)(void *context), void *context);

/* The CPU time of all such threads that have ended. */
uint64_t vms__private_work_cpu_ns(void);

/* These go past the C library, because a sanitizer takes equal numbers for the same file. */
int vms__private_open(const char *path, int flags);
ssize_t vms__private_read(int descriptor, void *into, size_t size);
void vms__private_close(int descriptor);
ssize_t vms__private_read_file(const char *path, void *into, size_t size);

#endif
