#include "cli/launch/trial.h"

#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/launch/environment.h"
#include "cli/launch/missed.h"

char *trial_find_runtime(const char *name) {
    g_autofree char *path = g_find_program_in_path(name);
    if (!path)
        cli_fail("cannot run '%s': command not found", name);
    else if (!runtime_of(path))
        cli_fail("'%s' is not named like a " RUNTIME_LANGUAGES " executable", name);
    else
        return g_canonicalize_filename(path, NULL);
    return NULL;
}

static outcome failure(const char *message) {
    outcome result = {.errors = g_ptr_array_new_with_free_func(g_free)};
    g_ptr_array_add(result.errors, g_strdup(message));
    return result;
}

static outcome run_empty_program(const char *executable, const char *profile_path, bool *runs) {
    const char *const *words = runtime_of(executable)->empty_program;
    char *command[] = {(char *)executable, (char *)words[0], (char *)words[1], NULL};
    g_auto(destination) profile = {0};
    if (!destination_open(&profile, profile_path, command, false))
        return failure("cannot write a temporary profile");
    g_auto(GStrv) environment = environment_for_run(profile.run_id, profile.path);
    int status;
    g_autofree char *complaint = NULL;
    g_autoptr(GError) error = NULL;
    missed_processes *missed = missed_listen(&profile, &environment);
    bool started = g_spawn_sync(NULL, command, environment, G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL,
                                NULL, &complaint, &status, &error);
    missed_finish(missed, executable);
    if (!started)
        return failure(error->message);
    *runs = status == 0;
    outcome result = destination_outcome(&profile);
    if (!result.recorded && *g_strstrip(complaint))
        g_ptr_array_add(result.errors, g_strndup(complaint, strcspn(complaint, "\n")));
    return result;
}

outcome trial_run(const char *executable, bool *runs) {
    *runs = false;
    g_autofree char *path = NULL;
    g_autoptr(GError) error = NULL;
    int descriptor = g_file_open_tmp("vmscope-XXXXXX.vms", &path, &error);
    if (descriptor < 0)
        return failure(error->message);
    close(descriptor);
    outcome result = run_empty_program(executable, path, runs);
    unlink(path);
    return result;
}
