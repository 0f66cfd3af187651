/* A thread with a table of descriptors of its own can open files without the program ever seeing a
 * number taken, and the program can neither close nor inherit them. */
#ifndef VMSCOPE_OS_PRIVATE_DESCRIPTORS_H
#define VMSCOPE_OS_PRIVATE_DESCRIPTORS_H

#include <stdbool.h>
#include <sys/types.h>

/* Gives the calling thread an empty table, for good. False if it still shares the program's. */
bool vms__descriptors_make_private(void);

/* These go past the C library, because a sanitizer takes equal numbers for the same file. */
void vms__private_close(int descriptor);
ssize_t vms__private_read_file(const char *path, void *into, size_t size);

#endif
