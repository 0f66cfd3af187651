#include "cli/rotation/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/command.h"

/* The first block stays, because a process knows its run by the first chunk. */
enum { BLOCK = 64 << 10, LONGEST_READ = 2 * VMS__CHUNK_MAX_PAYLOAD };

static bool free_range(int descriptor, size_t from, size_t to) {
    return fallocate(descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)from,
                     (off_t)(to - from)) == 0;
}

static bool open_in(spool *self, destination *file, const char *folder, char *const *command) {
    g_autofree char *name =
        g_strdup_printf("%s/.vmscope-%08x%08x.spool", folder, g_random_int(), g_random_int());
    if (!destination_open(file, name, command, false))
        return false;
    *self = (spool){file, open(file->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW), BLOCK};
    if (self->descriptor < 0) {
        cli_fail("cannot write in %s: %s", folder, g_strerror(errno));
        destination_undo(file);
        return false;
    }
    /* It is of use only to those who may write it. */
    mode_t mode = file->about.st_mode;
    fchmod(self->descriptor,
           mode & (S_IRWXU | (mode & S_IWGRP ? S_IRWXG : 0) | (mode & S_IWOTH ? S_IRWXO : 0)));
    return true;
}

bool spool_open(spool *self, destination *file, const char *folder, char *const *command) {
    const char *const places[] = {folder, g_get_tmp_dir(), "/dev/shm"};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        if (!open_in(self, file, places[i], command))
            return false;
        if (free_range(self->descriptor, BLOCK, (size_t)2 * BLOCK))
            return true;
        spool_close(self, true);
        destination_clear(file);
    }
    cli_fail("cannot rotate in %s: its file system cannot free part of a file", folder);
    return false;
}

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
    size_t read_to = *start / BLOCK * BLOCK;
    if (read_to > self->freed_to && free_range(self->descriptor, self->freed_to, read_to))
        self->freed_to = read_to;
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
