/* Zeroed memory straight from the kernel, which leaves the profiled program's heap as it was. */
#ifndef VMSCOPE_OS_PAGES_H
#define VMSCOPE_OS_PAGES_H

#include <stddef.h>

enum { VMS__PAGE = 4096, VMS__HUGE_PAGE = 2 << 20 };

/* `size` is a multiple of VMS__PAGE. Large sizes get huge pages if there are any. May be NULL. */
void *vms__pages_map(size_t size);
void vms__pages_unmap(void *pages, size_t size);

#endif
