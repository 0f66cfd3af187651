#ifndef VMSCOPE_OS_ERRNO_GUARD_H
#define VMSCOPE_OS_ERRNO_GUARD_H

#include <errno.h>

static inline void vms__restore_errno(const int *saved) { errno = *saved; }

/* Puts errno back when the enclosing block ends. Probes run between a failed system call and the
 * program's look at errno. */
#define VMS__KEEP_ERRNO __attribute__((cleanup(vms__restore_errno))) int vms__saved_errno = errno

#endif
