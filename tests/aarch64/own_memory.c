/* qemu-user lacks process_vm_readv and process_vm_writev, which the recorder uses to read doubtful
 * memory. Every emulated program preloads this, which copies through a pipe instead. A pipe also
 * answers a bad address with an error, and never with a signal. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static long (*real_syscall)(long number, ...);

__attribute__((constructor)) static void find_syscall(void) {
    real_syscall = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
}

/* It copies no more than a pipe holds, which is 64 KB. */
static long copy(long thread, const struct iovec *to, unsigned long to_count,
                 const struct iovec *from, unsigned long from_count) {
    int ends[2];
    if (real_syscall(SYS_tgkill, getpid(), thread, 0) != 0) {
        errno = ENOSYS;
        return -1;
    }
    if (real_syscall(SYS_pipe2, ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return -1;
    long copied = real_syscall(SYS_writev, ends[1], from, from_count);
    if (copied > 0)
        copied = real_syscall(SYS_readv, ends[0], to, to_count);
    real_syscall(SYS_close, ends[0]);
    real_syscall(SYS_close, ends[1]);
    return copied;
}

long syscall(long number, ...) {
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    if (!real_syscall) /* Another library's constructor has come first. */
        find_syscall();
    const struct iovec *local = (const void *)words[1], *remote = (const void *)words[3];
    if (number == SYS_process_vm_readv)
        return copy((pid_t)words[0], local, words[2], remote, words[4]);
    if (number == SYS_process_vm_writev)
        return copy((pid_t)words[0], remote, words[4], local, words[2]);
    return real_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

ssize_t process_vm_readv(pid_t thread, const struct iovec *local, unsigned long local_count,
                         const struct iovec *remote, unsigned long remote_count,
                         unsigned long flags) {
    return syscall(SYS_process_vm_readv, thread, local, local_count, remote, remote_count, flags);
}

ssize_t process_vm_writev(pid_t thread, const struct iovec *local, unsigned long local_count,
                          const struct iovec *remote, unsigned long remote_count,
                          unsigned long flags) {
    return syscall(SYS_process_vm_writev, thread, local, local_count, remote, remote_count, flags);
}
