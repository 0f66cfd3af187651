#include "record/output/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "format/chunk.h"
#include "os/clock.h"
#include "os/file_sharing.h"
#include "os/process.h"

enum { LONGEST_BACKLOG = 64 << 20, SINK_FLAGS = O_RDWR | O_APPEND };

static const char *cause_of_failure(int error) {
    if (error == ESTALE)
        return "another file has taken its place";
    return error == EAGAIN ? "nothing reads from it" : strerror(error);
}

static vms_status fail_to_write(const char *path, int error) {
    return vms__fail(error == ENOMEM ? VMS_NO_MEMORY : VMS_IO_ERROR, "cannot write %s: %s", path,
                     cause_of_failure(error));
}

/* The stream id of the first chunk, or 0 if the file does not start with one. */
static uint64_t run_of(const vms__file *file) {
    uint8_t bytes[VMS__CHUNK_HEADER_SIZE];
    vms__chunk_header header;
    bool sound = pread(file->descriptor, bytes, sizeof bytes, 0) == sizeof bytes &&
                 vms__chunk_header_get(bytes, &header);
    return sound ? header.stream : 0;
}

static int write_run(vms__file *file, uint64_t run_id) {
    char command[4096];
    size_t command_size = vms__command_line(command, sizeof command), written;
    vms__encoder encoder = {0};
    vms__encode_run(&encoder, run_id, vms__realtime_ns(), command, command_size);
    int error =
        encoder.size ? vms__file_write(file, encoder.bytes, encoder.size, -1, &written) : ENOMEM;
    free(encoder.bytes);
    return error;
}

/* Leaves `file` empty, or with `*run_id` set if it is a profile to append to. An old profile is
 * unlinked and not truncated, because a process of the last run may still have it open. */
static vms_status open_profile(vms__file *file, const char *path, bool append, uint64_t *run_id) {
    int error = vms__file_open(file, path, SINK_FLAGS | O_CREAT);
    if (error)
        return fail_to_write(path, error);
    if (!file->regular || lseek(file->descriptor, 0, SEEK_END) == 0)
        return VMS_OK;
    uint64_t found = run_of(file);
    if (found && append) {
        *run_id = found;
        return VMS_OK;
    }
    bool in_use = vms__file_is_in_use(file->descriptor);
    vms__file_close(file);
    if (!found)
        return vms__fail(VMS_INVALID, "%s is not a profile, so it was not replaced", path);
    if (in_use)
        return vms__fail(VMS_INVALID, "another run is writing %s, so it was not replaced", path);
    char target[PATH_MAX];
    struct stat replaced;
    error = !realpath(path, target) || stat(target, &replaced) != 0 || unlink(target) != 0
                ? errno
                : vms__file_create_like(file, path, SINK_FLAGS | O_TRUNC, &replaced);
    return error ? fail_to_write(path, error) : VMS_OK;
}

vms_status vms__sink_create(vms__sink *sink, const char *path, bool append) {
    uint64_t existing = 0;
    vms_status status = open_profile(&sink->file, path, append, &existing);
    if (existing)
        sink->run_id = existing;
    int error = status == VMS_OK && !existing ? write_run(&sink->file, sink->run_id) : 0;
    if (!error)
        return status;
    vms__file_close(&sink->file);
    return fail_to_write(path, error);
}

vms_status vms__sink_join(vms__sink *sink, const char *path, uint64_t run_id) {
    sink->run_id = run_id;
    int error = vms__file_open(&sink->file, path, SINK_FLAGS);
    if (error && error != ENOENT)
        return fail_to_write(path, error);
    if (!error && (!sink->file.regular || run_of(&sink->file) == run_id))
        return VMS_OK;
    vms__file_close(&sink->file);
    return vms__fail(VMS_OFF, "the run that started this process is over");
}

static int check_sink_file(vms__sink *sink) {
    bool reopened;
    int error = vms__file_check(&sink->file, &reopened);
    if (error || !reopened || !sink->file.regular || run_of(&sink->file) == sink->run_id)
        return error;
    close(sink->file.descriptor);
    sink->file.descriptor = -1;
    return ESTALE;
}

/* A chunk that was written in part is kept whole, and a reader skips the torn copy. */
static void forget_written(vms__encoder *encoder, size_t written) {
    size_t whole = written == encoder->size ? written : 0;
    vms__chunk_header header;
    while (whole < written && vms__chunk_header_get(encoder->bytes + whole, &header) &&
           whole + VMS__CHUNK_HEADER_SIZE + header.length <= written)
        whole += VMS__CHUNK_HEADER_SIZE + header.length;
    encoder->size -= whole;
    memmove(encoder->bytes, encoder->bytes + whole, encoder->size);
    /* Growing a buffer takes the malloc lock of the thread that first asked for it. The writer must
     * not need a program thread's, which a signal handler may have interrupted. */
    if (!encoder->size) {
        free(encoder->bytes);
        encoder->bytes = NULL;
        encoder->capacity = 0;
    }
}

/* These are small, and could not be written again. */
static bool describes_the_stream(vms__chunk_type type) {
    return type == VMS__CHUNK_STREAM || type == VMS__CHUNK_META || type == VMS__CHUNK_NOTES ||
           type == VMS__CHUNK_LOSSES || type == VMS__CHUNK_RING || type == VMS__CHUNK_END;
}

static void drop_backlog(vms__sink *sink) {
    vms__encoder *encoder = &sink->encoder;
    size_t backlog = encoder->size, kept = 0;
    vms__chunk_header header;
    for (size_t at = 0, size; at < backlog && vms__chunk_header_get(encoder->bytes + at, &header);
         at += size) {
        size = VMS__CHUNK_HEADER_SIZE + header.length;
        if (describes_the_stream(header.type) && kept + size < LONGEST_BACKLOG / 2) {
            memmove(encoder->bytes + kept, encoder->bytes + at, size);
            kept += size;
        }
    }
    encoder->size = kept;
    vms__encode_loss(encoder, backlog - kept, "bytes of profile that could not be written");
    sink->lost_data = true;
    sink->drops++;
}

vms_status vms__sink_write(vms__sink *sink) {
    vms__encoder *encoder = &sink->encoder;
    uint32_t dropped = encoder->dropped_chunks;
    if (dropped) {
        vms__encode_loss(encoder, dropped, "chunks of profile, for lack of memory");
        encoder->dropped_chunks = encoder->dropped_chunks == dropped ? 0 : encoder->dropped_chunks;
        sink->lost_data = true;
    }
    if (sink->file.path && encoder->size) {
        size_t written = 0;
        sink->error = check_sink_file(sink);
        /* A fork drops the mark, and so does closing any descriptor of the file. */
        if (!sink->error)
            vms__file_mark_in_use(sink->file.descriptor, true);
        if (!sink->error)
            sink->error = vms__file_write(&sink->file, encoder->bytes, encoder->size, -1, &written);
        forget_written(encoder, written);
    }
    if (encoder->size > LONGEST_BACKLOG + (sink->file.path ? 0 : sink->memory_limit))
        drop_backlog(sink);
    if (!sink->error)
        return VMS_OK;
    vms_status status = fail_to_write(sink->file.path, sink->error);
    /* The profile cannot hold this news, so it is the one thing that goes to standard error. */
    if (!sink->complained)
        vms__complain(vms_error());
    sink->complained = true;
    return status;
}

void vms__sink_end_use(vms__sink *sink) {
    if (sink->file.path && vms__file_is_ours(&sink->file))
        vms__file_mark_in_use(sink->file.descriptor, false);
}

vms_status vms__sink_copy(vms__sink *sink, const char *path) {
    if (!sink->file.regular)
        return vms__fail(VMS_INVALID, "the profile went to %s, which cannot be read back",
                         sink->file.path);
    int error = check_sink_file(sink);
    if (error)
        return fail_to_write(path, error);
    struct stat target;
    if (stat(path, &target) == 0 && target.st_dev == sink->file.device &&
        target.st_ino == sink->file.inode)
        return VMS_OK;
    vms__file copy = {0};
    vms_status status = open_profile(&copy, path, false, NULL);
    char buffer[16 << 10];
    size_t written = 0;
    for (off_t at = 0; status == VMS_OK; at += (off_t)written) {
        ssize_t size = pread(sink->file.descriptor, buffer, sizeof buffer, at);
        if (size == 0)
            break;
        error = size < 0 ? errno : vms__file_write(&copy, buffer, (size_t)size, -1, &written);
        if (error) {
            status = fail_to_write(path, error);
            break;
        }
    }
    vms__file_close(&copy);
    return status;
}

void vms__sink_free(vms__sink *sink) {
    vms__file_close(&sink->file);
    free(sink->encoder.bytes);
    *sink = (vms__sink){0};
}
