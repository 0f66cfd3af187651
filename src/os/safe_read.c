#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>
#include <vmscope/walks.h>

#include "os/errno_guard.h"

/* The doubtful memory is the call's local side, which the kernel copies as it would any argument.
 * A preloaded AddressSanitizer wraps the C library's function, and would end the program over freed
 * memory. The process is named by the calling thread, since its first thread may have ended. */
bool vms_read(void *into, const void *from, size_t size) {
    VMS__KEEP_ERRNO;
    struct iovec source = {(void *)from, size}, target = {into, size};
    return syscall(SYS_process_vm_writev, syscall(SYS_gettid), &source, 1UL, &target, 1UL, 0UL) ==
           (long)size;
}
