#include "cli/html.h"

#include <stdlib.h>

#include "cli/command.h"
#include "cli/input.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "html/html.h"
#include "read/streams.h"

static char *output_name;
static gboolean no_source;
static char **source_folders;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output_name, "The page, or - for standard output",
     "OUT.html"},
    {"no-source", 0, 0, G_OPTION_ARG_NONE, &no_source, "Leave the program's source out of the page",
     NULL},
    {"source-root", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &source_folders,
     "Embed source under this folder without proof that it ran; may repeat", "FOLDER"},
    {0}};

static bool has_library_frames(const model *profile) {
    for (uint32_t i = 0; i < profile->function_count; i++)
        if (profile->functions[i].library && profile->functions[i].in_tree)
            return true;
    return false;
}

static bool write_page(const model *profile, html_options choices, const char *path) {
    output_file output;
    if (!output_open(&output, path, KIND_PAGE, (char *[]){(char *)profile->path, NULL}))
        return false;
    progress_begin("writing the report");
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) notices = g_ptr_array_new_with_free_func(g_free);
    choices.notices = notices;
    if (!html_write(profile, &choices, output.stream, &error)) {
        output_discard(&output);
        cli_fail("cannot write %s: %s", path, error->message);
        return false;
    }
    if (!output_commit(&output))
        return false;
    for (guint i = 0; i < notices->len; i++)
        cli_warn("%s", (const char *)notices->pdata[i]);
    return true;
}

/* The profile may still be growing, or be a pipe, so both models come from one reading of it. */
static bool save(const char *profile_path, const char *path, bool with_source, bool tells_damage) {
    model_options loading = input_options();
    loading.keeps_increments = true;
    progress_begin("reading");
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) file = profile_bytes(profile_path, &error);
    gsize size = 0;
    const void *bytes = file ? g_bytes_get_data(file, &size) : NULL;
    g_autoptr(model) profile =
        file ? model_load_bytes(bytes, size, profile_path, &loading, &error) : NULL;
    g_autoptr(model) without_libraries = NULL;
    if (profile && !loading.filter.hide_library && has_library_frames(profile)) {
        loading.filter.hide_library = true;
        without_libraries = model_load_bytes(bytes, size, profile_path, &loading, &error);
    }
    if (!profile || error) {
        cli_fail("%s", error->message);
        return false;
    }
    for (uint32_t i = 0; tells_damage && i < profile->warning_count; i++)
        cli_warn("warning: %s", profile->warnings[i]);
    return write_page(profile, (html_options){without_libraries, with_source, source_folders, NULL},
                      path);
}

bool html_save(const model *profile, const char *path, bool with_source) {
    return save(profile->path, path, with_source, false);
}

static int resolve_source_folders(void) {
    for (char **folder = source_folders; folder && *folder; folder++) {
        char *real = g_file_test(*folder, G_FILE_TEST_IS_DIR) ? realpath(*folder, NULL) : NULL;
        if (!real)
            return cli_usage_error("--source-root: %s is not a folder", *folder);
        g_free(*folder);
        *folder = real;
    }
    return EXIT_SUCCESS;
}

static int run(char **arguments) {
    const cli_syntax syntax = {.options = options,
                               .more_options = input_filter_options,
                               .min_operands = 1,
                               .max_operands = 1};
    g_auto(GStrv) operands = cli_parse(arguments, &syntax);
    if (!output_name)
        return cli_usage_error("-o is needed; '-o -' writes to standard output");
    if (resolve_source_folders() != EXIT_SUCCESS)
        return EXIT_USAGE;
    return save(operands[0], output_name, !no_source, true) ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

const cli_command html_command = {"html", "FILE -o OUT.html",
                                  "Write a report as one self-contained page", run};
