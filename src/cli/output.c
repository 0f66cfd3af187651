#include "cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"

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

/* A ring holds part of some profile, though no command line names it as an input. */
static bool is_ring(const char *path) {
    char *resolved = realpath(path, NULL);
    bool matches =
        resolved && g_regex_match_simple("\\.[0-9a-f]{16}\\.ring$", resolved, G_REGEX_RAW, 0);
    free(resolved);
    return matches;
}

static FILE *open_beside_destination(output_file *output, mode_t mode) {
    /* Renaming over a symbolic link would replace the link, and not the file that it names. */
    char *resolved = realpath(output->path, NULL);
    output->destination = g_strdup(resolved ? resolved : output->path);
    free(resolved);
    g_autofree char *folder = g_path_get_dirname(output->destination);
    g_autofree char *temporary = g_build_filename(folder, ".vmscope-XXXXXX", NULL);
    int descriptor = g_mkstemp_full(temporary, O_RDWR | O_CLOEXEC, (int)mode);
    if (descriptor < 0)
        return NULL;
    output->temporary = g_steal_pointer(&temporary);
    remove_when_interrupted(output->temporary);
    return fdopen(descriptor, "wb");
}

static bool give_up(output_file *output) {
    cli_fail("cannot write %s: %s", output->path, g_strerror(errno));
    output_discard(output);
    return false;
}

bool output_open(output_file *output, const char *path, char *const *inputs) {
    *output = (output_file){.path = path};
    bool standard = strcmp(path, "-") == 0;
    struct stat existing;
    bool exists = (standard ? fstat(STDOUT_FILENO, &existing) : stat(path, &existing)) == 0;
    if (exists && S_ISREG(existing.st_mode) && is_among(&existing, inputs)) {
        cli_fail("refusing to overwrite %s, which is an input", path);
        return false;
    }
    if (!standard && is_ring(path)) {
        cli_fail("refusing to overwrite %s, which holds a profile's trace", path);
        return false;
    }
    if (standard)
        output->stream = stdout;
    else if (exists && !S_ISREG(existing.st_mode))
        output->stream = fopen(path, "wbe");
    else
        output->stream = open_beside_destination(output, exists ? existing.st_mode & 0777 : 0666);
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
