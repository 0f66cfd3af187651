/* Files are read by a short-lived thread with a table of descriptors of its own, so that the
 * program's next descriptor has the number that it expects. That thread makes its system calls
 * directly: whatever wraps libc in this process would take its descriptors for the program's. */
#include "record/names/sources.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <vmscope/map.h>

#include "base/sha256.h"
#include "base/support.h"
#include "os/clock.h"
#include "os/threads.h"

/* Older C libraries lack these. The call has the same number on every architecture. */
enum { CLOSE_RANGE_CALL = 436, CLOSE_RANGE_IN_OWN_TABLE = 2 };

typedef enum source_state { SOURCE_UNREAD, SOURCE_DIGESTED, SOURCE_CHANGED } source_state;

typedef struct source_file {
    const char *name;
    source_state state;
    uint8_t digest[VMS__SHA256_SIZE];
} source_file;

static struct {
    vms_map noted;
    source_file *files;
    size_t count, capacity;
    size_t first_unread, first_unwritten;
    char directory[PATH_MAX];
    /* A file that changed after this time of day may not be what the VM loaded. A forked child
     * keeps its parent's, since it runs the code that the parent loaded. */
    uint64_t trusted_until_ns;
    bool knows_process_start;
} sources;

void vms__sources_begin(void) {
    if (!sources.trusted_until_ns)
        sources.trusted_until_ns = vms__realtime_ns();
    if (!getcwd(sources.directory, sizeof sources.directory))
        sources.directory[0] = '\0';
}

void vms__sources_repeat(void) { sources.first_unwritten = 0; }

void vms__sources_note(const char *file) {
    if (!vms_map_get(&sources.noted, (uintptr_t)file, 0) &&
        VMS__RESERVE(sources.files, sources.capacity, sources.count + 1) &&
        vms_map_put(&sources.noted, (uintptr_t)file, 0, 1))
        sources.files[sources.count++] = (source_file){.name = file};
}

static uint64_t nanoseconds_of(struct timespec time) {
    return (uint64_t)time.tv_sec * VMS__SECOND + (uint64_t)time.tv_nsec;
}

static long open_directly(const char *path) {
    return syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
}

/* A program may start recording long after it loaded its code. The kernel gives a process's start
 * in whole clock ticks since boot, so this is the end of that tick; or VMS_UNKNOWN. */
static uint64_t process_start_ns(void) {
    enum { START_FIELD = 22 };
    char line[1024] = "";
    long descriptor = open_directly("/proc/self/stat");
    syscall(SYS_read, descriptor, line, sizeof line - 1);
    syscall(SYS_close, descriptor);
    /* The second field is the program's name in brackets, and may hold anything. */
    const char *at = strrchr(line, ')');
    for (int field = 2; at && field < START_FIELD; field++)
        at = strchr(at + 1, ' ');
    struct timespec since_boot;
    if (!at || clock_gettime(CLOCK_BOOTTIME, &since_boot) != 0)
        return VMS_UNKNOWN;
    uint64_t tick_ns = VMS__SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    return vms__realtime_ns() - nanoseconds_of(since_boot) + (strtoull(at, NULL, 10) + 1) * tick_ns;
}

static bool is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Opening a pipe or a device has effects of its own, so this looks first. */
static bool find_file(const char *name, char path[static PATH_MAX], struct stat *status) {
    bool relative = name[0] != '/';
    int size = snprintf(path, PATH_MAX, "%s%s%s", relative ? sources.directory : "",
                        relative ? "/" : "", name);
    if (size >= PATH_MAX || (relative && !sources.directory[0]) || stat(path, status) != 0)
        return false;
    /* After a change of directory, a relative name may fit two files. */
    struct stat other;
    if (relative && stat(name, &other) == 0 && !is_same_file(status, &other))
        return false;
    return S_ISREG(status->st_mode) && status->st_size > 0 &&
           status->st_size <= VMS__LARGEST_SOURCE;
}

static source_state take_digest(const char *name, uint8_t digest[VMS__SHA256_SIZE]) {
    char path[PATH_MAX], buffer[16 << 10];
    struct stat before, after;
    long descriptor = find_file(name, path, &before) ? open_directly(path) : -1;
    if (descriptor < 0)
        return SOURCE_UNREAD;
    vms__sha256 hash = vms__sha256_begin();
    for (long size; hash.size < (uint64_t)before.st_size &&
                    (size = syscall(SYS_read, descriptor, buffer, sizeof buffer)) > 0;)
        vms__sha256_add(&hash, buffer, (size_t)size);
    syscall(SYS_close, descriptor);
    /* The time of the last change of status, unlike that of modification, cannot be set back. */
    if (stat(path, &after) != 0 || !is_same_file(&before, &after) ||
        nanoseconds_of(after.st_ctim) > sources.trusted_until_ns)
        return SOURCE_CHANGED;
    if (hash.size != (uint64_t)before.st_size)
        return SOURCE_UNREAD;
    vms__sha256_end(&hash, digest);
    return SOURCE_DIGESTED;
}

static void *read_new_files(void *os_thread) {
    *(int *)os_thread = vms__os_thread();
    /* The first way copies none of the program's descriptors, and needs Linux 5.9. */
    if (syscall(CLOSE_RANGE_CALL, 0U, ~0U, CLOSE_RANGE_IN_OWN_TABLE) != 0 &&
        unshare(CLONE_FILES) != 0)
        return NULL;
    if (!sources.knows_process_start)
        sources.trusted_until_ns = vms__min(sources.trusted_until_ns, process_start_ns());
    sources.knows_process_start = true;
    for (size_t i = sources.first_unread; i < sources.count; i++)
        sources.files[i].state = take_digest(sources.files[i].name, sources.files[i].digest);
    return NULL;
}

/* vms__spawn would name the thread through a file, which takes one of the program's descriptors. */
static bool start_reader(pthread_t *reader, int *os_thread) {
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    bool started = pthread_create(reader, NULL, read_new_files, os_thread) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return started;
}

void vms__sources_write(vms__encoder *encoder) {
    pthread_t reader;
    int os_thread;
    if (sources.first_unread < sources.count && start_reader(&reader, &os_thread)) {
        pthread_join(reader, NULL);
        vms__await_thread_gone(os_thread);
        sources.first_unread = sources.count;
    }
    if (sources.first_unwritten == sources.first_unread)
        return;
    uint32_t dropped_chunks = encoder->dropped_chunks;
    vms__chunk_begin(encoder, VMS__CHUNK_SOURCES);
    for (size_t i = sources.first_unwritten; i < sources.first_unread; i++) {
        const source_file *file = &sources.files[i];
        if (file->state == SOURCE_UNREAD)
            continue;
        vms__row_begin(encoder);
        vms__row_text(encoder, file->name);
        vms__row_bytes(encoder, file->digest,
                       file->state == SOURCE_DIGESTED ? sizeof file->digest : 0);
        vms__row_end(encoder);
        vms__chunk_split_if_large(encoder);
    }
    vms__chunk_end(encoder, false);
    if (encoder->dropped_chunks == dropped_chunks)
        sources.first_unwritten = sources.first_unread;
}
