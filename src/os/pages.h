/* Zeroed memory straight from the kernel, which leaves the profiled program's heap as it was. */
#ifndef VMSCOPE_OS_PAGES_H
#define VMSCOPE_OS_PAGES_H

#include <stddef.h>

/* The kernel's own pages may be larger than VMS__PAGE, so part of a mapping may be given back only
 * from a multiple of VMS__HUGE_PAGE. */
enum { VMS__PAGE = 4096, VMS__HUGE_PAGE = 2 << 20 };

/* `size` is a multiple of VMS__PAGE. Large sizes get huge pages if there are any. May be NULL. */
void *vms__pages_map(size_t size);
void vms__pages_unmap(void *pages, size_t size);

#endif
