#include "cli/launch/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/output.h"
#include "format/encode.h"
#include "os/file.h"
#include "os/file_sharing.h"
#include "stream/scan.h"

/* Linux allows far longer commands than anyone reads, and a chunk has a limit. */
enum { LONGEST_COMMAND = 1 << 16 };

enum { LONGEST_TURN_MS = 5000 };

typedef enum claim_result { CLAIMED, IN_USE, CHANGED, FAILED } claim_result;

static claim_result fail_to_write(const destination *profile) {
    cli_fail("cannot write %s: %s", profile->name, g_strerror(errno));
    return FAILED;
}

/* Runs that start together take turns to look at the file. This lock and the next belong to the
 * open file, so reading the profile through another descriptor does not drop them. */
static bool lock_turn(int descriptor, short type) {
    struct flock lock = {.l_type = type, .l_len = VMS__FIRST_BYTE_OF_USE};
    for (int waited = 0; fcntl(descriptor, F_OFD_SETLK, &lock) != 0 && errno == EAGAIN; waited++) {
        if (waited == LONGEST_TURN_MS)
            return false;
        g_usleep(G_TIME_SPAN_MILLISECOND);
    }
    return true;
}

static bool hold_in_use(destination *profile, int descriptor) {
    profile->lock = vms__file_hold_in_use(descriptor);
    return profile->lock;
}

static void remove_with_rings(const destination *profile, const char *path) {
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    if (!file)
        return;
    vms__scanner scanner =
        vms__scan_begin(g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
    for (vms__chunk chunk; vms__scan_next(&scanner, &chunk);) {
        if (chunk.header.type != VMS__CHUNK_RING)
            continue;
        /* The ring's name is worked out here, and not read from the profile, so that a profile
         * cannot choose which file is removed. */
        g_autofree char *ring =
            g_strdup_printf("%s.%016" PRIx64 ".ring", profile->path, chunk.header.stream);
        unlink(ring);
    }
    unlink(path);
}

/* Moves the profile at the path to the hidden name. A run that was killed may have left one there
 * already. If that run recorded nothing, its file is removed and the hidden one stays. */
static bool set_aside(const destination *profile) {
    if (destination_has_previous(profile)) {
        g_auto(outcome) last = destination_outcome(profile);
        if (!last.recorded && !last.file_is_gone)
            return unlink(profile->file) == 0;
        destination_drop_previous(profile);
    }
    return rename(profile->file, profile->previous) == 0;
}

static claim_result begin_run(destination *profile, int descriptor, char *const *command) {
    g_autoptr(GString) words = g_string_new(command[0]);
    for (char *const *word = command + 1; *word; word++)
        g_string_append(g_string_append_c(words, '\0'), *word);
    profile->run_id = (uint64_t)g_random_int() << 32 | g_random_int() | 1;
    vms__encoder encoder = {0};
    vms__encode_run(&encoder, profile->run_id, (uint64_t)g_get_real_time() * 1000, words->str,
                    MIN(words->len, LONGEST_COMMAND));
    g_autofree void *bytes = encoder.bytes;
    errno = vms__file_write(&(vms__file){.descriptor = descriptor}, bytes, encoder.size, 0,
                            &profile->start);
    if (!errno)
        return CLAIMED;
    fail_to_write(profile);
    destination_undo(profile);
    return FAILED;
}

static claim_result join_run(destination *profile, int descriptor) {
    uint8_t bytes[VMS__CHUNK_HEADER_SIZE];
    vms__chunk_header header;
    if (pread(descriptor, bytes, sizeof bytes, 0) != sizeof bytes ||
        !vms__chunk_header_get(bytes, &header) || header.type != VMS__CHUNK_RUN) {
        cli_fail("cannot append to %s: it is not a vmscope profile", profile->name);
        return FAILED;
    }
    profile->appending = true;
    profile->run_id = header.stream;
    profile->start = (size_t)profile->about.st_size;
    return CLAIMED;
}

static void locate(destination *profile) {
    char *resolved = realpath(profile->path, NULL);
    g_free(profile->file);
    profile->file = g_strdup(resolved ? resolved : profile->path);
    free(resolved);
    g_autofree char *folder = g_path_get_dirname(profile->file);
    g_autofree char *base = g_path_get_basename(profile->file);
    g_free(profile->previous);
    profile->previous = g_strdup_printf("%s/.%s.previous", folder, base);
}

static claim_result claim_open_file(destination *profile, int descriptor, char *const *command,
                                    bool append) {
    if (!lock_turn(descriptor, F_WRLCK))
        return IN_USE;
    locate(profile);
    if (fstat(descriptor, &profile->about) != 0)
        return fail_to_write(profile);
    if (!destination_is_in_place(profile))
        return CHANGED;
    bool is_empty = profile->about.st_size == 0;
    if (!append && vms__file_is_in_use(descriptor))
        return IN_USE;
    if (!append && !is_empty)
        return set_aside(profile) ? CHANGED : fail_to_write(profile);
    if (!hold_in_use(profile, descriptor))
        return fail_to_write(profile);
    if (!is_empty)
        return join_run(profile, descriptor);
    if (profile->found.st_size)
        fchmod(descriptor, vms__file_take_owner(descriptor, &profile->found));
    fstat(descriptor, &profile->about);
    return begin_run(profile, descriptor, command);
}

static claim_result claim(destination *profile, char *const *command, bool append, int flags) {
    g_autofree char *folder = g_get_current_dir();
    g_free(profile->path);
    profile->path = g_path_is_absolute(profile->name)
                        ? g_strdup(profile->name)
                        : g_build_filename(folder, profile->name, NULL);
    claim_result result = CHANGED;
    while (result == CHANGED) {
        mode_t mode = profile->found.st_size ? 0600 : 0666;
        int descriptor = open(profile->path, O_RDWR | O_CREAT | O_CLOEXEC | flags, mode);
        if (descriptor < 0 && errno == EEXIST)
            return IN_USE;
        if (descriptor < 0) {
            fail_to_write(profile);
            if (profile->file && destination_has_previous(profile))
                destination_undo(profile);
            return FAILED;
        }
        result = claim_open_file(profile, descriptor, command, append);
        lock_turn(descriptor, F_UNLCK);
        close(descriptor);
    }
    return result;
}

/* Takes a free name when another run is writing the one that was asked for. A service must start
 * even if its last instance has not ended. */
static bool claim_free_name(destination *profile, const char *name, char *const *command) {
    const char *suffix = g_str_has_suffix(name, ".vms") ? ".vms" : "";
    claim_result result = IN_USE;
    /* Whoever could read the profile that was asked for may read this one. */
    profile->found = profile->about;
    for (unsigned number = 2; result == IN_USE; number++) {
        g_free(profile->name);
        profile->name = g_strdup_printf("%.*s.%u%s", (int)(strlen(name) - strlen(suffix)), name,
                                        number, suffix);
        g_clear_pointer(&profile->file, g_free);
        result = claim(profile, command, false, O_EXCL);
    }
    profile->found = (struct stat){0};
    if (result == CLAIMED)
        cli_warn("another run is writing %s, so this one writes %s", name, profile->name);
    return result == CLAIMED;
}

static bool is_standard_stream(const struct stat *file) {
    struct stat stream;
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fstat(descriptor, &stream) == 0 && stream.st_dev == file->st_dev &&
            stream.st_ino == file->st_ino)
            return true;
    return false;
}

bool destination_open(destination *profile, const char *name, char *const *command, bool append) {
    *profile = (destination){.name = g_strdup(name)};
    bool exists = stat(name, &profile->found) == 0;
    if (strcmp(name, "-") == 0 || (exists && !S_ISREG(profile->found.st_mode))) {
        cli_fail("cannot write %s: a profile must be a regular file", name);
        return false;
    }
    if (exists && is_standard_stream(&profile->found)) {
        cli_fail("cannot write %s: it is the command's standard input or output", name);
        return false;
    }
    if (!output_may_replace(name, KIND_PROFILE, NULL))
        return false;
    claim_result result = claim(profile, command, append, 0);
    return result == IN_USE ? claim_free_name(profile, name, command) : result == CLAIMED;
}

bool destination_is_in_place(const destination *profile) {
    struct stat now;
    return stat(profile->file, &now) == 0 && now.st_dev == profile->about.st_dev &&
           now.st_ino == profile->about.st_ino;
}

/* Our own lock would make the file look shared. So it is released for the test, and taken again
 * before another run gets its turn. */
bool destination_is_shared(destination *profile) {
    int descriptor = open(profile->file, O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    lock_turn(descriptor, F_WRLCK);
    vms__file_end_hold(profile->lock);
    bool in_use = vms__file_is_in_use(descriptor);
    hold_in_use(profile, descriptor);
    lock_turn(descriptor, F_UNLCK);
    close(descriptor);
    return in_use;
}

bool destination_has_previous(const destination *profile) {
    return !profile->appending && profile->found.st_size && access(profile->previous, F_OK) == 0;
}

bool destination_undo(const destination *profile) {
    bool was_empty = profile->found.st_mode && !profile->found.st_size;
    if (destination_has_previous(profile) && rename(profile->previous, profile->file) != 0) {
        cli_warn("cannot put %s back: %s; it is in %s", profile->name, g_strerror(errno),
                 profile->previous);
        return false;
    }
    if (profile->appending || !destination_is_in_place(profile))
        return true;
    if ((was_empty ? truncate(profile->file, 0) : unlink(profile->file)) == 0)
        return true;
    cli_warn("cannot remove %s: %s", profile->name, g_strerror(errno));
    return false;
}

void destination_drop_previous(const destination *profile) {
    if (!profile->appending)
        remove_with_rings(profile, profile->previous);
}

void destination_clear(destination *profile) {
    vms__file_end_hold(profile->lock);
    g_free(profile->name);
    g_free(profile->path);
    g_free(profile->file);
    g_free(profile->previous);
    *profile = (destination){0};
}

outcome destination_outcome(const destination *profile) {
    g_autoptr(GMappedFile) file = g_mapped_file_new(profile->path, FALSE, NULL);
    if (!file || !destination_is_in_place(profile) ||
        g_mapped_file_get_length(file) < profile->start) {
        outcome gone = outcome_new();
        gone.file_is_gone = true;
        return gone;
    }
    return outcome_of_bytes((const uint8_t *)g_mapped_file_get_contents(file) + profile->start,
                            g_mapped_file_get_length(file) - profile->start, profile->path);
}
