#include <stdlib.h>
#include <string.h>

#include "cli/adapter_obstacle.h"
#include "cli/command.h"
#include "cli/launch/trial.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "read/text.h"

static int by_name(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static GPtrArray *runtimes_in(const char *folder) {
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (runtime_of(name))
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    g_ptr_array_sort(paths, by_name);
    return paths;
}

/* Each executable comes once, under its longest name in the first folder that has it. */
static void search_path(GPtrArray *found) {
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
    g_auto(GStrv) folders = g_strsplit(g_getenv("PATH") ? g_getenv("PATH") : "", ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autoptr(GPtrArray) paths = runtimes_in(*folder);
        guint position = found->len;
        for (guint i = paths->len; i-- > 0;) {
            const char *path = paths->pdata[i];
            bool runs = g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
                        g_file_test(path, G_FILE_TEST_IS_EXECUTABLE);
            char *real = runs ? realpath(path, NULL) : NULL;
            if (real && g_hash_table_add(seen, real))
                g_ptr_array_insert(found, (int)position, g_strdup(path));
        }
    }
}

static bool examine(const char *path) {
    progress_begin("trying the runtimes");
    bool runs;
    g_auto(outcome) result = trial_run(path, &runs);
    g_autofree char *obstacle = runs && !result.recorded ? adapter_obstacle(path) : NULL;
    terminal_paragraph(stdout, STYLE_BOLD, "", "%s: %s", path,
                       result.recorded ? result.runtime
                       : runs          ? "no adapter"
                                       : "does not run");
    char names[80];
    if (result.recorded) {
        terminal_paragraph(stdout, STYLE_PLAIN, "  can record: ", "%s",
                           vms_features_text(result.supported, names, sizeof names));
        terminal_paragraph(stdout, STYLE_PLAIN, "  by default: ", "%s",
                           vms_features_text(result.recorded, names, sizeof names));
        return true;
    }
    if (obstacle) {
        terminal_paragraph(stdout, STYLE_PLAIN, "  ", "%s", obstacle);
        return false;
    }
    bool lacks_adapter = runs;
    for (guint i = 0; i < result.errors->len; i++) {
        const char *error = result.errors->pdata[i];
        if (!strstr(error, "there is no adapter"))
            terminal_paragraph(stdout, STYLE_DIM, "  ", "%s", error);
        if (strstr(error, "was not recorded: ") && !strstr(error, "build-adapter"))
            lacks_adapter = false;
    }
    g_autofree char *word = strchr(path, ' ') ? g_shell_quote(path) : g_strdup(path);
    g_autofree char *safe = text_line(word);
    if (lacks_adapter)
        printf("  build one with: vmscope build-adapter %s\n", safe);
    return false;
}

static int run(char **arguments) {
    g_auto(GStrv) names = cli_parse(
        arguments, &(cli_syntax){.max_operands = -1,
                                 .epilogue = "With no RUNTIME, it tries all that are on PATH.\n"
                                             "The exit status is 1 if a RUNTIME cannot be "
                                             "profiled."});
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (char **name = names; *name; name++) {
        char *path = trial_find_runtime(*name);
        if (!path)
            return EXIT_BAD_INPUT;
        g_ptr_array_add(paths, path);
    }
    if (!*names)
        search_path(paths);
    if (!paths->len)
        puts("There is no " RUNTIME_LANGUAGES " on PATH.");
    bool all_work = true;
    for (guint i = 0; i < paths->len; i++)
        all_work &= examine(paths->pdata[i]);
    return all_work || !*names ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

const cli_command doctor_command = {"doctor", "[RUNTIME...]",
                                    "List the runtimes found, and what each can record", run};
