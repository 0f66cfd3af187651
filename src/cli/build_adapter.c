#include <ftw.h>
#include <stdlib.h>

#include "cli/adapter_obstacle.h"
#include "cli/command.h"
#include "cli/installation.h"
#include "cli/launch/trial.h"
#include "cli/progress.h"
#include "cli/terminal.h"

/* Runs one step, and adds its output to `log`. */
static bool run_step(char **command, GString *log) {
    g_autofree char *output = NULL;
    g_autofree char *errors = NULL;
    g_autoptr(GError) error = NULL;
    int status;
    if (!g_spawn_sync(NULL, command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output, &errors,
                      &status, &error)) {
        g_string_append_printf(log, "%s\n", error->message);
        return false;
    }
    g_string_append(g_string_append(log, output), errors);
    return status == 0;
}

static bool build(const char *executable, char *folder, const char *root, GString *log) {
    const char *name = runtime_of(executable)->name;
    g_autofree char *sources = installation_sources();
    g_autofree char *archive = installation_library();
    g_autofree char *library = g_strconcat("-DVMSCOPE_PREBUILT_LIBRARY=", archive, NULL);
    g_autofree char *upper = g_ascii_strup(name, -1);
    g_autofree char *only = g_strconcat("-DVMSCOPE_ONLY_ADAPTER=", name, NULL);
    g_autofree char *target = g_strdup_printf("-DVMSCOPE_%s_EXECUTABLES=%s", upper, executable);
    g_autofree char *output = g_strconcat("-DVMSCOPE_ADAPTER_ROOT=", root, NULL);
    g_autofree char *jobs = g_strdup_printf("--parallel=%u", g_get_num_processors());
    char *configure[] = {
        "cmake", "-S",    sources, "-B",   folder, "-DVMSCOPE_COMMAND=OFF", "-DVMSCOPE_INSTALL=OFF",
        only,    library, target,  output, NULL};
    return run_step(configure, log) &&
           run_step((char *[]){"cmake", "--build", folder, jobs, NULL}, log);
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int type G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED) {
    return remove(path);
}

static int run(char **arguments) {
    g_auto(GStrv) names = cli_parse(
        arguments, &(cli_syntax){.min_operands = 1,
                                 .max_operands = 1,
                                 .epilogue = "RUNTIME is an executable, such as ~/ruby/bin/ruby.\n"
                                             "This needs CMake, make, a C compiler and the "
                                             "runtime's headers."});
    g_autofree char *executable = trial_find_runtime(names[0]);
    if (!executable)
        return EXIT_BAD_INPUT;
    g_autofree char *obstacle = adapter_obstacle(executable);
    if (obstacle)
        return cli_fail("cannot build an adapter for %s: %s", executable, obstacle);
    g_autoptr(GError) error = NULL;
    g_autofree char *folder = g_dir_make_tmp("vmscope-XXXXXX", &error);
    if (!folder)
        return cli_fail("%s", error->message);

    g_autofree char *root = installation_user_adapters();
    g_autoptr(GString) log = g_string_new(NULL);
    progress_begin("building the adapter");
    bool built = build(executable, folder, root, log);
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    bool runs;
    g_auto(outcome) result = trial_run(executable, &runs);
    progress_end();
    if (!built || !result.recorded) {
        fputs(log->str, stderr);
        for (guint i = 0; built && i < result.errors->len; i++)
            cli_warn("%s", (const char *)result.errors->pdata[i]);
        return cli_fail("could not build an adapter for %s; that needs CMake, make, a C compiler, "
                        "and the headers of a supported version",
                        executable);
    }
    char features[80];
    terminal_paragraph(stdout, STYLE_PLAIN, "",
                       "Built the adapter for %s in %s. It can record: %s.", result.runtime, root,
                       vms_features_text(result.supported, features, sizeof features));
    return EXIT_SUCCESS;
}

const cli_command build_adapter_command = {
    "build-adapter", "RUNTIME", "Build the adapter for your own build of a runtime", run};
