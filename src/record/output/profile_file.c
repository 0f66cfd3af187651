#include "record/output/profile_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "format/chunk.h"
#include "format/encode.h"
#include "os/clock.h"
#include "os/file_sharing.h"
#include "os/process.h"

enum { PROFILE_FLAGS = O_RDWR | O_APPEND };

typedef struct profile_file {
    vms__outlet outlet;
    vms__file file;
    uint64_t run_id;
    void *hold; /* Marks the file as in use while there is no descriptor to do so. */
    pid_t holder;
} profile_file;

static const char *cause_of_failure(int error) {
    if (error == ESTALE)
        return "another file has taken its place";
    if (error == ENOBUFS)
        return "vmscope is gone and this is full, until 'vmscope report' reads its folder";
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
    int error = vms__file_open(file, path, PROFILE_FLAGS | O_CREAT);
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
                : vms__file_create_like(file, path, PROFILE_FLAGS | O_TRUNC, &replaced);
    return error ? fail_to_write(path, error) : VMS_OK;
}

static bool is_of_run(const vms__file *file, uint64_t run_id) {
    return !file->regular || run_of(file) == run_id;
}

static int regain_profile(profile_file *profile) {
    if (vms__file_is_ours(&profile->file))
        return 0;
    int error = vms__file_regain(&profile->file);
    if (error || is_of_run(&profile->file, profile->run_id))
        return error;
    vms__file_let_go(&profile->file);
    return ESTALE;
}

/* A forked worker may be about to give up the right to open the file, so it opens the file now. */
static void begin_in_profile(vms__outlet *outlet) {
    profile_file *profile = (profile_file *)outlet;
    regain_profile(profile);
    vms__file_spare_descriptor(&profile->file);
}

static void end_in_profile(vms__outlet *outlet) {
    profile_file *profile = (profile_file *)outlet;
    if (vms__file_is_ours(&profile->file))
        vms__file_mark_in_use(profile->file.descriptor, false);
    if (profile->holder == getpid())
        vms__file_end_hold(profile->hold);
    profile->holder = 0;
}

typedef struct profile_addition {
    profile_file *profile;
    const void *bytes;
    size_t size;
    size_t written;
} profile_addition;

/* Marks the file as in use again. A fork drops both kinds of mark, and closing any descriptor of
 * the file drops the one that needs a descriptor. */
static void keep_marked(profile_file *profile, const vms__file *open) {
    if (open == &profile->file) {
        vms__file_mark_in_use(open->descriptor, true);
    } else if (profile->holder != getpid()) {
        profile->hold = vms__file_hold_in_use(open->descriptor);
        profile->holder = getpid();
    }
}

/* The command does this to the spool of a rotated run, whose space nobody could get back. */
static bool is_given_up(const vms__file *file) {
    struct stat about;
    return fstat(file->descriptor, &about) == 0 && !about.st_nlink && about.st_mode == S_IFREG;
}

static int add_to_profile(vms__file *open, bool is_reopened, void *context) {
    profile_addition *addition = context;
    if (is_reopened && !is_of_run(open, addition->profile->run_id))
        return ESTALE;
    if (is_given_up(open)) {
        addition->written = addition->size;
        return 0;
    }
    keep_marked(addition->profile, open);
    /* Nothing is held back for later, since the command may never return. */
    if (addition->profile->outlet.is_spool && vms__file_is_full_spool(open->descriptor)) {
        addition->written = addition->size;
        return ENOBUFS;
    }
    return vms__file_write(open, addition->bytes, addition->size, -1, &addition->written);
}

static vms_status write_profile(vms__outlet *outlet, const void *bytes, size_t size,
                                size_t *written) {
    profile_addition addition = {(profile_file *)outlet, bytes, size, 0};
    int error = vms__file_use(&addition.profile->file, add_to_profile, &addition);
    *written = addition.written;
    return error ? fail_to_write(outlet->path, error) : VMS_OK;
}

static void narrow_to(const vms__file *copy, const vms__file *source) {
    struct stat own, model;
    if (fstat(copy->descriptor, &own) == 0 && fstat(source->descriptor, &model) == 0)
        fchmod(copy->descriptor, own.st_mode & vms__file_widest_mode(copy->descriptor, &model));
}

static vms_status copy_open_profile(const vms__file *source, const char *path) {
    struct stat target;
    if (stat(path, &target) == 0 && target.st_dev == source->device &&
        target.st_ino == source->inode)
        return VMS_OK;
    vms__file copy = {0};
    vms_status status = open_profile(&copy, path, false, NULL);
    if (status == VMS_OK && copy.regular)
        narrow_to(&copy, source);
    char buffer[16 << 10];
    size_t written = 0;
    for (off_t at = 0; status == VMS_OK; at += (off_t)written) {
        ssize_t size = pread(source->descriptor, buffer, sizeof buffer, at);
        if (size == 0)
            break;
        int error = size < 0 ? errno : vms__file_write(&copy, buffer, (size_t)size, -1, &written);
        if (error)
            status = fail_to_write(path, error);
    }
    vms__file_close(&copy);
    return status;
}

static vms_status copy_profile(vms__outlet *outlet, const char *path) {
    profile_file *profile = (profile_file *)outlet;
    if (!profile->file.regular)
        return vms__fail(VMS_INVALID, "the profile went to %s, which cannot be read back",
                         outlet->path);
    int error = regain_profile(profile);
    vms_status status =
        error ? fail_to_write(path, error) : copy_open_profile(&profile->file, path);
    vms__file_spare_descriptor(&profile->file);
    return status;
}

static void close_profile(vms__outlet *outlet) {
    profile_file *profile = (profile_file *)outlet;
    end_in_profile(outlet);
    vms__file_close(&profile->file);
    free(profile);
}

/* Takes `file` over. */
static vms_status make_outlet(vms__file *file, uint64_t run_id, vms__outlet **outlet) {
    static const vms__outlet_kind kind = {begin_in_profile, end_in_profile, write_profile,
                                          copy_profile, close_profile};
    profile_file *profile = malloc(sizeof *profile);
    if (!profile) {
        vms_status status = fail_to_write(file->path, ENOMEM);
        vms__file_close(file);
        return status;
    }
    *profile =
        (profile_file){.outlet = {&kind, .path = file->path}, .file = *file, .run_id = run_id};
    vms__file_spare_descriptor(&profile->file);
    *outlet = &profile->outlet;
    return VMS_OK;
}

vms_status vms__profile_file_create(const char *path, bool append, uint64_t *run_id,
                                    vms__outlet **outlet) {
    vms__file file = {0};
    uint64_t existing = 0;
    vms_status status = open_profile(&file, path, append, &existing);
    if (status != VMS_OK)
        return status;
    if (existing)
        *run_id = existing;
    int error = existing ? 0 : write_run(&file, *run_id);
    if (!error)
        return make_outlet(&file, *run_id, outlet);
    vms__file_close(&file);
    return fail_to_write(path, error);
}

vms_status vms__profile_file_join(const char *path, uint64_t run_id, vms__outlet **outlet) {
    vms__file file = {0};
    int error = vms__file_open(&file, path, PROFILE_FLAGS);
    if (error && error != ENOENT)
        return fail_to_write(path, error);
    if (!error && is_of_run(&file, run_id))
        return make_outlet(&file, run_id, outlet);
    vms__file_close(&file);
    return vms__fail(VMS_OFF, "the run that started this process is over");
}
