#include "cli/launch/destination.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/output.h"
#include "format/encode.h"
#include "stream/scan.h"

/* Linux allows far longer commands than anyone reads, and a chunk has a limit. */
enum { LONGEST_COMMAND = 1 << 16 };

static bool write_whole(const char *name, const void *bytes, size_t size, char *const *inputs) {
    output_file output;
    if (!output_open(&output, name, inputs))
        return false;
    if (size)
        fwrite(bytes, 1, size, output.stream);
    return output_commit(&output);
}

/* 0 if the file is not a profile. */
static uint64_t run_id_of(GMappedFile *file) {
    vms__chunk_header header;
    bool sound = g_mapped_file_get_length(file) >= VMS__CHUNK_HEADER_SIZE &&
                 vms__chunk_header_get((uint8_t *)g_mapped_file_get_contents(file), &header);
    return sound && header.type == VMS__CHUNK_RUN ? header.stream : 0;
}

static bool begin_run(destination *profile, char *const *command) {
    g_autoptr(GString) words = g_string_new(command[0]);
    for (char *const *word = command + 1; *word; word++)
        g_string_append(g_string_append_c(words, '\0'), *word);
    profile->run_id = (uint64_t)g_random_int() << 32 | g_random_int() | 1;
    vms__encoder encoder = {0};
    vms__encode_run(&encoder, profile->run_id, (uint64_t)g_get_real_time() * 1000, words->str,
                    MIN(words->len, LONGEST_COMMAND));
    /* A program may be told where its own profile is, so only other files count as inputs. */
    bool precious = profile->replaced && g_mapped_file_get_length(profile->replaced) &&
                    !run_id_of(profile->replaced);
    bool written =
        write_whole(profile->name, encoder.bytes, encoder.size, precious ? command : NULL);
    profile->start = encoder.size;
    free(encoder.bytes);
    return written;
}

static bool join_run(destination *profile) {
    profile->appending = true;
    profile->run_id = run_id_of(profile->replaced);
    profile->start = g_mapped_file_get_length(profile->replaced);
    if (!profile->run_id)
        cli_fail("cannot append to %s: it is not a vmscope profile", profile->name);
    return profile->run_id != 0;
}

bool destination_open(destination *profile, const char *name, char *const *command, bool append) {
    g_autofree char *folder = g_get_current_dir();
    *profile = (destination){
        .name = name,
        .path = g_path_is_absolute(name) ? g_strdup(name) : g_build_filename(folder, name, NULL)};
    struct stat existing;
    bool exists = stat(name, &existing) == 0;
    if (strcmp(name, "-") == 0 || (exists && !S_ISREG(existing.st_mode))) {
        cli_fail("cannot write %s: a profile must be a regular file", name);
        return false;
    }
    if (exists && access(name, R_OK | W_OK) != 0) {
        cli_fail("cannot write %s: %s", name, g_strerror(errno));
        return false;
    }
    /* The mapping outlives the name, and so no backup is left behind if we are killed. */
    profile->replaced = exists ? g_mapped_file_new(name, FALSE, NULL) : NULL;
    if (append && profile->replaced && existing.st_size)
        return join_run(profile);
    return begin_run(profile, command);
}

void destination_undo(destination *profile) {
    if (!profile->replaced)
        unlink(profile->path);
    else if (!profile->appending)
        write_whole(profile->path, g_mapped_file_get_contents(profile->replaced),
                    g_mapped_file_get_length(profile->replaced), NULL);
}

void destination_keep(const destination *profile) {
    if (!profile->replaced || profile->appending)
        return;
    vms__scanner scanner = vms__scan_begin(g_mapped_file_get_contents(profile->replaced),
                                           g_mapped_file_get_length(profile->replaced));
    for (vms__chunk chunk; vms__scan_next(&scanner, &chunk);) {
        if (chunk.header.type != VMS__CHUNK_RING)
            continue;
        /* The name is made here and not read, so that a profile cannot pick what is removed. */
        g_autofree char *ring =
            g_strdup_printf("%s.%016" PRIx64 ".ring", profile->path, chunk.header.stream);
        unlink(ring);
    }
}

void destination_clear(destination *profile) {
    g_clear_pointer(&profile->path, g_free);
    g_clear_pointer(&profile->replaced, g_mapped_file_unref);
}
