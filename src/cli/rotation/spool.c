#include "cli/rotation/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "os/clock.h"
#include "os/file_sharing.h"

enum { BLOCK = 64 << 10, LONGEST_READ = 2 * VMS__CHUNK_MAX_PAYLOAD };

/* A name is the prefix, a tag for the folder, a random part, the period in ms and the suffix. */
#define NAME_PREFIX ".vmscope-"
#define NAME_SUFFIX "ms.spool"

enum { PLACE_COUNT = 3 };

/* Where a folder's spool may lie. The others serve for a file system that cannot have holes. */
static const char *place_for(const char *folder, size_t choice) {
    return choice == 0 ? folder : choice == 1 ? g_get_tmp_dir() : "/dev/shm";
}

static char *tagged_prefix(const char *folder) {
    char *resolved = realpath(folder, NULL);
    g_autofree char *digest =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, resolved ? resolved : folder, -1);
    free(resolved);
    return g_strdup_printf(NAME_PREFIX "%.16s-", digest);
}

static bool free_range(int descriptor, size_t from, size_t to) {
    return fallocate(descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)from,
                     (off_t)(to - from)) == 0;
}

static bool open_in(spool *self, destination *file, const char *folder, const char *base_name,
                    char *const *command) {
    g_autofree char *name = g_build_filename(folder, base_name, NULL);
    if (!destination_open(file, name, command, false))
        return false;
    *self =
        (spool){file, open(file->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW), file->start, file->start};
    if (self->descriptor < 0) {
        cli_fail("cannot write in %s: %s", folder, g_strerror(errno));
        destination_undo(file);
        return false;
    }
    vms__file_become_carrier(self->descriptor, true);
    /* It is of use only to those who may write it. */
    mode_t mode = file->about.st_mode;
    fchmod(self->descriptor,
           mode & (S_IRWXU | (mode & S_IWGRP ? S_IRWXG : 0) | (mode & S_IWOTH ? S_IRWXO : 0)));
    return true;
}

bool spool_open(spool *self, destination *file, const char *folder, char *const *command,
                uint64_t period_ms) {
    g_autofree char *prefix = tagged_prefix(folder);
    g_autofree char *name = g_strdup_printf("%s%08x%08x-%" PRIu64 NAME_SUFFIX, prefix,
                                            g_random_int(), g_random_int(), period_ms);
    for (size_t i = 0; i < PLACE_COUNT; i++) {
        if (!open_in(self, file, place_for(folder, i), name, command))
            return false;
        if (free_range(self->descriptor, self->run_end, self->run_end + BLOCK))
            return true;
        spool_close(self, true);
        destination_clear(file);
    }
    cli_fail("cannot rotate in %s: its file system cannot free part of a file", folder);
    return false;
}

/* Anyone may put a file in a temporary folder, so there it must be of the folder's owner or ours.
 */
static bool may_be_of(const struct stat *folder, const char *path) {
    struct stat about;
    return lstat(path, &about) == 0 &&
           (about.st_uid == folder->st_uid || about.st_uid == geteuid());
}

char **spool_list(const char *folder) {
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    struct stat about;
    bool is_folder = stat(folder, &about) == 0 && S_ISDIR(about.st_mode);
    g_autofree char *prefix = tagged_prefix(folder);
    for (size_t i = 0; is_folder && i < PLACE_COUNT; i++) {
        g_autoptr(GDir) listing = g_dir_open(place_for(folder, i), 0, NULL);
        /* The folder itself may have been moved since. */
        for (const char *name; listing && (name = g_dir_read_name(listing));) {
            if (!g_str_has_prefix(name, i ? prefix : NAME_PREFIX) ||
                !g_str_has_suffix(name, NAME_SUFFIX))
                continue;
            g_autofree char *path = g_build_filename(place_for(folder, i), name, NULL);
            if (!i || may_be_of(&about, path))
                g_strv_builder_add(paths, path);
        }
    }
    return g_strv_builder_end(paths);
}

/* A hole may be far longer than the disk, so it is passed over and not read. */
static size_t first_unread(const spool *self, const uint8_t *head, size_t size) {
    for (size_t at = self->run_end; at < size; at++)
        if (head[at])
            return at;
    off_t data = lseek(self->descriptor, (off_t)size, SEEK_DATA);
    return data < 0 ? size : (size_t)data;
}

static bool read_origin(spool *self, spool_origin *origin) {
    enum { LONGEST_RUN_CHUNK = 4 * BLOCK };
    g_autofree uint8_t *head = g_malloc(LONGEST_RUN_CHUNK);
    ssize_t size = pread(self->descriptor, head, LONGEST_RUN_CHUNK, 0);
    vms__scanner scanner = vms__scan_begin(head, (size_t)MAX(size, 0));
    vms__chunk run;
    uint64_t period_ms = g_ascii_strtoull(strrchr(self->file->path, '-') + 1, NULL, 10);
    if (!vms__scan_next(&scanner, &run) || run.header.type != VMS__CHUNK_RUN ||
        period_ms - 1 >= UINT32_MAX)
        return false;
    self->run_end = (size_t)(run.payload.end - head);
    self->freed_to = self->file->start = first_unread(self, head, (size_t)size);
    vms__span row = vms__take_span(&run.payload);
    self->file->run_id = vms__take_number(&row);
    origin->realtime_ns = vms__take_number(&row);
    origin->period_ns = period_ms * VMS__MILLISECOND;
    origin->command = vms__take_span(&row);
    origin->was_full = vms__file_is_full_spool(self->descriptor);
    origin->storage = g_steal_pointer(&head);
    return true;
}

bool spool_take_over(spool *self, destination *file, const char *path, spool_origin *origin) {
    *file = (destination){.name = g_strdup(path), .path = g_strdup(path), .file = g_strdup(path)};
    *self = (spool){file, .descriptor = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)};
    if (self->descriptor < 0)
        return false;
    if (fstat(self->descriptor, &file->about) == 0 && S_ISREG(file->about.st_mode) &&
        file->about.st_nlink == 1 && vms__file_become_carrier(self->descriptor, false) &&
        read_origin(self, origin))
        return true;
    close(self->descriptor);
    return false;
}

bool spool_is_in_use(const spool *self) { return vms__file_is_in_use(self->descriptor); }

bool spool_read(spool *self, bool (*take)(void *context, const vms__chunk *chunk), void *context) {
    size_t *start = &self->file->start;
    bool is_taken = true;
    for (ssize_t size = LONGEST_READ; is_taken && size == LONGEST_READ;) {
        struct stat about;
        if (fstat(self->descriptor, &about) != 0 || (size_t)about.st_size <= *start)
            break;
        size_t wanted = MIN((size_t)about.st_size - *start, LONGEST_READ), used = 0;
        g_autofree uint8_t *bytes = g_malloc(wanted);
        if ((size = pread(self->descriptor, bytes, wanted, (off_t)*start)) <= 0)
            break;
        vms__scanner scanner = vms__scan_begin(bytes, (size_t)size);
        for (vms__chunk chunk;
             vms__scan_next(&scanner, &chunk) && (is_taken = take(context, &chunk));)
            used = (size_t)(chunk.payload.end - bytes);
        /* No chunk is this long, so none is still being written there. */
        if (!used && is_taken && size == LONGEST_READ)
            used = VMS__CHUNK_MAX_PAYLOAD / 2;
        *start += used;
    }
    /* A block is given back only by a range that covers all of it. */
    size_t from = MAX(self->run_end, self->freed_to / BLOCK * BLOCK);
    if (*start > self->freed_to && free_range(self->descriptor, from, *start))
        self->freed_to = *start;
    return is_taken;
}

void spool_close(spool *self, bool removes) {
    if (removes && destination_is_in_place(self->file))
        unlink(self->file->file);
    /* With no name and no mode, it tells processes that are left to stop adding to it. */
    if (removes)
        fchmod(self->descriptor, 0);
    close(self->descriptor);
}
