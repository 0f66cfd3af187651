#include "os/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include "os/clock.h"

uint64_t vms__random_id(void) {
    uint64_t id = 0;
    /* A sandbox may forbid the call. The moment and the pid then still tell streams apart. */
    if (getrandom(&id, sizeof id, GRND_NONBLOCK) != sizeof id)
        id = vms__realtime_ns() ^ (uint64_t)getpid() << 40;
    return id ? id : 1;
}

size_t vms__command_line(char *buffer, size_t capacity) {
    int descriptor = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return 0;
    ssize_t size = read(descriptor, buffer, capacity);
    close(descriptor);
    if (size <= 0)
        return 0;
    return (size_t)size - (buffer[size - 1] == '\0');
}

uint64_t vms__resident_bytes(vms__file *source) {
    char text[128] = "";
    int error = source->path ? vms__file_check(source, NULL)
                             : vms__file_open(source, "/proc/self/statm", O_RDONLY);
    if (error || pread(source->descriptor, text, sizeof text - 1, 0) <= 0)
        return VMS_UNKNOWN;
    const char *second_field = strchr(text, ' ');
    uint64_t pages = second_field ? strtoull(second_field, NULL, 10) : 0;
    /* The kernel gives 0 once the process's first thread has ended. */
    return pages ? pages * (uint64_t)sysconf(_SC_PAGESIZE) : VMS_UNKNOWN;
}

uint64_t vms__record_resident_bytes(void) {
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage) == 0 ? (uint64_t)usage.ru_maxrss * 1024 : 0;
}

void vms__symbol_name(const void *address, char *name, size_t capacity) {
    Dl_info found;
    if (!dladdr(address, &found) || !found.dli_fname) {
        snprintf(name, capacity, "0x%" PRIxPTR, (uintptr_t)address);
    } else if (found.dli_sname) {
        snprintf(name, capacity, "%s", found.dli_sname);
    } else {
        const char *slash = strrchr(found.dli_fname, '/');
        snprintf(name, capacity, "%s+0x%" PRIxPTR, slash ? slash + 1 : found.dli_fname,
                 (uintptr_t)address - (uintptr_t)found.dli_fbase);
    }
}
