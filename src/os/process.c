#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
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

static int read_resident_pages(vms__file *source, bool is_reopened, void *pages) {
    (void)is_reopened;
    char text[128] = "";
    if (pread(source->descriptor, text, sizeof text - 1, 0) < 0)
        return errno;
    const char *second_field = strchr(text, ' ');
    *(uint64_t *)pages = second_field ? strtoull(second_field, NULL, 10) : 0;
    return 0;
}

void vms__resident_bytes_open(vms__file *source) {
    vms__file_close(source);
    if (vms__file_open(source, "/proc/self/statm", O_RDONLY) == 0)
        vms__file_spare_descriptor(source);
}

uint64_t vms__resident_bytes(vms__file *source) {
    uint64_t pages = 0;
    vms__file_use(source, read_resident_pages, &pages);
    /* The kernel gives 0 once the process's first thread has ended. */
    return pages ? pages * (uint64_t)sysconf(_SC_PAGESIZE) : VMS_UNKNOWN;
}

uint64_t vms__record_resident_bytes(void) {
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage) == 0 ? (uint64_t)usage.ru_maxrss * 1024 : 0;
}
