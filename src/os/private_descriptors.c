#include "os/private_descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Older headers lack both. The number is the same on every processor. */
enum { CLOSE_RANGE_CALL = 436, CLOSE_IN_A_COPY = 2 };

/* A copy would keep the program's pipes and sockets open after it has closed them. */
static void close_copies(void) {
    DIR *listing = opendir("/proc/thread-self/fd");
    if (!listing) {
        for (int descriptor = getdtablesize(); descriptor--;)
            vms__private_close(descriptor);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(listing));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && descriptor != dirfd(listing))
            vms__private_close(descriptor);
    }
    closedir(listing);
}

/* close_range needs Linux 5.9, and containers refuse unshare. */
bool vms__descriptors_make_private(void) {
    if (syscall(CLOSE_RANGE_CALL, 0U, ~0U, CLOSE_IN_A_COPY) == 0)
        return true;
    if (unshare(CLONE_FILES) != 0)
        return false;
    close_copies();
    return true;
}

void vms__private_close(int descriptor) { syscall(SYS_close, descriptor); }

ssize_t vms__private_read_file(const char *path, void *into, size_t size) {
    int descriptor = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY);
    if (descriptor < 0)
        return -1;
    ssize_t length = syscall(SYS_read, descriptor, into, size);
    vms__private_close(descriptor);
    return length;
}
