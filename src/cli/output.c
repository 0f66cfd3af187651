#include "cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "os/file_sharing.h"

static const char *volatile unfinished;

static void remove_unfinished(int number) {
    if (unfinished)
        unlink(unfinished);
    signal(number, SIG_DFL);
    raise(number);
}

static void remove_when_interrupted(const char *path) {
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGXFSZ};
    unfinished = path;
    for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++)
        if (signal(fatal[i], remove_unfinished) == SIG_IGN)
            signal(fatal[i], SIG_IGN);
}

static bool is_among(const struct stat *file, char *const *paths) {
    for (struct stat other; paths && *paths; paths++)
        if (stat(*paths, &other) == 0 && other.st_dev == file->st_dev &&
            other.st_ino == file->st_ino)
            return true;
    return false;
}

/* A ring file holds part of some profile, so it must not be replaced, though no command line names
 * it as an input. */
static bool is_ring(const char *path) {
    char *resolved = realpath(path, NULL);
    bool matches =
        resolved && g_regex_match_simple("\\.[0-9a-f]{16}\\.ring$", resolved, G_REGEX_RAW, 0);
    free(resolved);
    return matches;
}

static bool is_being_recorded(const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool in_use = vms__file_is_in_use(descriptor);
    close(descriptor);
    return in_use;
}

bool output_may_replace(const char *path, const char *kind, char *const *inputs) {
    bool standard = strcmp(path, "-") == 0;
    struct stat existing;
    if ((standard ? fstat(STDOUT_FILENO, &existing) : stat(path, &existing)) != 0 ||
        !S_ISREG(existing.st_mode))
        return true;
    bool is_input = is_among(&existing, inputs);
    if (standard && !is_input)
        return true;
    if (is_input)
        cli_fail("refusing to overwrite %s, which is an input", path);
    else if (is_ring(path))
        cli_fail("refusing to overwrite %s, which holds a profile's trace", path);
    else if (access(path, R_OK | W_OK) != 0)
        cli_fail("cannot write %s: %s", path, g_strerror(errno));
    else if (existing.st_size && !file_is_of_kind(path, kind))
        cli_fail("refusing to overwrite %s, which is not a vmscope %s%s; remove it, or choose "
                 "another name",
                 path, kind,
                 g_str_equal(kind, KIND_PROFILE) || g_str_equal(kind, KIND_PAGE) ? "" : " export");
    else
        return true;
    return false;
}

static mode_t mode_of_new_files(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

/* The file is its owner's alone until this has run, so that nobody can open it early. */
static void set_access(int descriptor, const struct stat *replaced, char *const *inputs) {
    mode_t mode = replaced ? vms__file_take_owner(descriptor, replaced) : mode_of_new_files();
    for (struct stat input; inputs && *inputs; inputs++)
        if (stat(*inputs, &input) == 0 && S_ISREG(input.st_mode))
            mode &= vms__file_widest_mode(descriptor, &input);
    fchmod(descriptor, mode);
}

static FILE *open_beside_destination(output_file *output, const struct stat *replaced,
                                     char *const *inputs) {
    /* Renaming over a symbolic link would replace the link, and not the file that it names. */
    char *resolved = realpath(output->path, NULL);
    output->destination = g_strdup(resolved ? resolved : output->path);
    free(resolved);
    g_autofree char *folder = g_path_get_dirname(output->destination);
    g_autofree char *temporary = g_build_filename(folder, ".vmscope-XXXXXX", NULL);
    int descriptor = g_mkstemp_full(temporary, O_RDWR | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return NULL;
    output->temporary = g_steal_pointer(&temporary);
    remove_when_interrupted(output->temporary);
    set_access(descriptor, replaced, inputs);
    return fdopen(descriptor, "wb");
}

static bool give_up(output_file *output) {
    cli_fail("cannot write %s: %s", output->path, g_strerror(errno));
    output_discard(output);
    return false;
}

bool output_open(output_file *output, const char *path, const char *kind, char *const *inputs) {
    *output = (output_file){.path = path};
    if (!output_may_replace(path, kind, inputs))
        return false;
    struct stat existing;
    bool exists = stat(path, &existing) == 0;
    if (strcmp(path, "-") == 0) {
        output->stream = stdout;
    } else if (exists && !S_ISREG(existing.st_mode)) {
        output->stream = fopen(path, "wbe");
    } else if (exists && is_being_recorded(path)) {
        cli_fail("refusing to overwrite %s, which a run is still writing", path);
        return false;
    } else {
        output->stream = open_beside_destination(output, exists ? &existing : NULL, inputs);
    }
    return output->stream || give_up(output);
}

bool output_commit(output_file *output) {
    if (fflush(output->stream) != 0 || ferror(output->stream))
        return give_up(output);
    if (output->stream != stdout && fclose(g_steal_pointer(&output->stream)) != 0)
        return give_up(output);
    if (output->temporary && rename(output->temporary, output->destination) != 0)
        return give_up(output);
    unfinished = NULL;
    g_clear_pointer(&output->temporary, g_free);
    output_discard(output);
    return true;
}

void output_discard(output_file *output) {
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    if (output->temporary)
        unlink(output->temporary);
    unfinished = NULL;
    g_free(output->temporary);
    g_free(output->destination);
    *output = (output_file){.path = output->path};
}
