/* Reading memory that may not be there. vms_read, in the public headers, is the simple form. */
#ifndef VMSCOPE_OS_SAFE_READ_H
#define VMSCOPE_OS_SAFE_READ_H

#include <vmscope/walks.h>

enum { VMS__READ_PAGE = 4096, VMS__MOST_READ_PAGES = 4 };

/* Copies until the first page that cannot be read, and gives the number of bytes. It takes in no
 * more than VMS__MOST_READ_PAGES pages. Safe in signal handlers. */
size_t vms__read_some(void *into, uintptr_t from, size_t size);

enum { VMS__MOST_SPREAD_READS = 16 };

/* Copies `count` pieces of `size` bytes that start `stride` apart, in one system call. Safe in
 * signal handlers. */
bool vms__read_spread(void *into, uintptr_t from, size_t size, size_t stride, size_t count);

#endif
