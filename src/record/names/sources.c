#include "record/names/sources.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <vmscope/map.h>

#include "base/sha256.h"
#include "base/support.h"
#include "format/packed_rows.h"
#include "os/clock.h"
#include "os/private_descriptors.h"
#include "record/names/texts.h"

typedef enum source_state { SOURCE_UNREAD, SOURCE_DIGESTED, SOURCE_CHANGED } source_state;

typedef struct source_file {
    const char *name;
    source_state state;
    bool is_due;
    bool is_put_off;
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

static void make_source_due(size_t index) {
    sources.files[index].is_due = true;
    sources.files[index].is_put_off = false;
    sources.first_unwritten = vms__min(sources.first_unwritten, index);
}

void vms__sources_repeat(void) {
    for (size_t i = 0; i < sources.count; i++)
        make_source_due(i);
}

void vms__sources_put_off(void) {
    for (size_t i = 0; i < sources.count; i++)
        sources.files[i].is_put_off = true;
}

void vms__sources_note(const char *file) {
    size_t number = (size_t)vms_map_get(&sources.noted, (uintptr_t)file, 0);
    if (number && sources.files[number - 1].is_put_off)
        make_source_due(number - 1);
    if (!number && VMS__RESERVE(sources.files, sources.capacity, sources.count + 1) &&
        vms_map_put(&sources.noted, (uintptr_t)file, 0, sources.count + 1))
        sources.files[sources.count++] = (source_file){.name = file, .is_due = true};
}

void vms__sources_drop_lapsing(void) {
    size_t kept = 0, first_unread = 0, first_unwritten = 0;
    for (size_t i = 0; i < sources.count; i++) {
        const char *name = sources.files[i].name;
        if (vms__text_is_lapsing(name)) {
            vms_map_remove(&sources.noted, (uintptr_t)name, 0);
            continue;
        }
        first_unread += i < sources.first_unread;
        first_unwritten += i < sources.first_unwritten;
        sources.files[kept++] = sources.files[i];
        vms_map_put(&sources.noted, (uintptr_t)name, 0, kept); /* It has the key already. */
    }
    sources.count = kept;
    sources.first_unread = first_unread;
    sources.first_unwritten = first_unwritten;
}

static uint64_t nanoseconds_of(struct timespec time) {
    return (uint64_t)time.tv_sec * VMS__SECOND + (uint64_t)time.tv_nsec;
}

/* A program may start recording long after it loaded its code. The kernel gives a process's start
 * in whole clock ticks since boot, so this is the end of that tick; or VMS_UNKNOWN. */
static uint64_t process_start_ns(void) {
    enum { START_FIELD = 22 };
    char line[1024] = "";
    vms__private_read_file("/proc/self/stat", line, sizeof line - 1);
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
    int descriptor = find_file(name, path, &before) ? vms__private_open(path, O_RDONLY) : -1;
    if (descriptor < 0)
        return SOURCE_UNREAD;
    vms__sha256 hash = vms__sha256_begin();
    for (ssize_t size; hash.size < (uint64_t)before.st_size &&
                       (size = vms__private_read(descriptor, buffer, sizeof buffer)) > 0;)
        vms__sha256_add(&hash, buffer, (size_t)size);
    vms__private_close(descriptor);
    /* The time of the last change of status, unlike that of modification, cannot be set back. */
    if (stat(path, &after) != 0 || !is_same_file(&before, &after) ||
        nanoseconds_of(after.st_ctim) > sources.trusted_until_ns)
        return SOURCE_CHANGED;
    if (hash.size != (uint64_t)before.st_size)
        return SOURCE_UNREAD;
    vms__sha256_end(&hash, digest);
    return SOURCE_DIGESTED;
}

static void read_new_files(void *unused) {
    (void)unused;
    if (!sources.knows_process_start)
        sources.trusted_until_ns = vms__min(sources.trusted_until_ns, process_start_ns());
    sources.knows_process_start = true;
    for (size_t i = sources.first_unread; i < sources.count; i++)
        sources.files[i].state = take_digest(sources.files[i].name, sources.files[i].digest);
    sources.first_unread = sources.count;
}

void vms__sources_write(vms__encoder *encoder, bool may_pack) {
    enum { TEXTS_OF_SOURCE = 3 };
    if (sources.first_unread < sources.count)
        vms__with_private_descriptors(read_new_files, NULL);
    if (sources.first_unwritten == sources.first_unread)
        return;
    uint32_t dropped_chunks = encoder->dropped_chunks;
    vms__chunk_begin(encoder, VMS__CHUNK_SOURCES);
    for (size_t i = sources.first_unwritten; i < sources.first_unread; i++) {
        const source_file *file = &sources.files[i];
        if (file->state == SOURCE_UNREAD || !file->is_due)
            continue;
        vms__row_begin(encoder);
        vms__row_text(encoder, file->name);
        vms__row_bytes(encoder, file->digest,
                       file->state == SOURCE_DIGESTED ? sizeof file->digest : 0);
        vms__row_end(encoder);
        vms__chunk_split_if_large(encoder);
    }
    if (may_pack)
        vms__chunk_end_packed(encoder, TEXTS_OF_SOURCE);
    else
        vms__chunk_end(encoder, false);
    while (encoder->dropped_chunks == dropped_chunks &&
           sources.first_unwritten < sources.first_unread)
        sources.files[sources.first_unwritten++].is_due = false;
}
