#include "os/pages.h"

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/errno_guard.h"

void *vms__pages_map(size_t size) {
    VMS__KEEP_ERRNO;
    size_t slack = size < VMS__HUGE_PAGE ? 0 : VMS__HUGE_PAGE;
    char *pages =
        mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    if (!slack)
        return pages;
    size_t lead = -(uintptr_t)pages % VMS__HUGE_PAGE;
    size_t whole_pages = size + -size % (size_t)getpagesize();
    vms__pages_unmap(pages, lead);
    vms__pages_unmap(pages + lead + whole_pages, slack - lead);
    madvise(pages + lead, size, MADV_HUGEPAGE);
    return pages + lead;
}

void vms__pages_unmap(void *pages, size_t size) {
    VMS__KEEP_ERRNO;
    if (pages && size)
        munmap(pages, size);
}
