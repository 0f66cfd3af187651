#include "os/safe_read.h"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "os/errno_guard.h"

/* The memory that may be unmapped is given as the call's local side, which the kernel copies as it
 * would any argument. The C library's function is not used, because a preloaded AddressSanitizer
 * wraps it and would end the program over freed memory. The process is named by the calling
 * thread's id, since its first thread may have ended. */
static bool read_pieces(struct iovec target, const struct iovec *pieces, unsigned long count) {
    VMS__KEEP_ERRNO;
    return syscall(SYS_process_vm_writev, syscall(SYS_gettid), pieces, count, &target, 1UL, 0UL) ==
           (long)target.iov_len;
}

bool vms_read(void *into, const void *from, size_t size) {
    return read_pieces((struct iovec){into, size}, &(struct iovec){(void *)from, size}, 1);
}

bool vms__read_spread(void *into, uintptr_t from, size_t size, size_t stride, size_t count) {
    struct iovec pieces[VMS__MOST_SPREAD_READS];
    for (size_t i = 0; i < count; i++)
        pieces[i] = (struct iovec){(void *)(from + i * stride), size};
    return read_pieces((struct iovec){into, count * size}, pieces, count);
}

/* The kernel stops short only between two pieces, so each page is one. */
size_t vms__read_some(void *into, uintptr_t from, size_t size) {
    VMS__KEEP_ERRNO;
    struct iovec pages[VMS__MOST_READ_PAGES], target = {into, size};
    unsigned long count = 0;
    for (size_t length; size && count < VMS__MOST_READ_PAGES; from += length, size -= length) {
        length = VMS__READ_PAGE - from % VMS__READ_PAGE;
        length = length < size ? length : size;
        pages[count++] = (struct iovec){(void *)from, length};
    }
    long copied =
        syscall(SYS_process_vm_readv, syscall(SYS_gettid), &target, 1UL, pages, count, 0UL);
    return copied > 0 ? (size_t)copied : 0;
}
