#include "cli/html.h"

#include <stdlib.h>

#include "analyze/overview.h"
#include "cli/command.h"
#include "cli/input.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "html/html.h"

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

static void destroy_model(void *profile) {
    if (profile)
        model_destroy(profile);
}

static model *load_filtered(void *context, const model_filter *filter) {
    const input_source *file = context;
    model_options loading = file->options;
    loading.filter = *filter;
    loading.progress = NULL;
    return model_load_bytes(g_bytes_get_data(file->bytes, NULL), g_bytes_get_size(file->bytes),
                            file->path, &loading, NULL);
}

/* Returns the profile under each set of switches, with NULL where a switch would change nothing. */
static GPtrArray *load_variants(const input_source *source, GError **error) {
    const model_options asked = source->options;
    gsize size = 0;
    const void *bytes = g_bytes_get_data(source->bytes, &size);
    g_autoptr(GPtrArray) variants = g_ptr_array_new_with_free_func(destroy_model);
    g_ptr_array_set_size(variants, HTML_VARIANTS);
    int useful = 0;
    for (int switches = 0; switches < HTML_VARIANTS; switches++) {
        if (switches & ~useful)
            continue;
        model_options loading = asked;
        loading.keeps_increments = true;
        loading.filter.hide_library |= switches & HTML_HIDES_LIBRARIES;
        if (switches & HTML_SHOWS_IDLE)
            loading.filter.hide_idle = loading.filter.hide_service = false;
        const model *profile = variants->pdata[switches] =
            model_load_bytes(bytes, size, source->path, &loading, error);
        if (!profile)
            return NULL;
        if (switches)
            continue;
        idle_summary idle = overview_idleness(profile);
        useful |= idle.idle_ns || idle.service_threads ? HTML_SHOWS_IDLE : 0;
        useful |=
            !asked.filter.hide_library && has_library_frames(profile) ? HTML_HIDES_LIBRARIES : 0;
    }
    return g_steal_pointer(&variants);
}

static bool save(const char *profile_path, const char *path, bool with_source, bool tells_damage) {
    g_autoptr(GError) error = NULL;
    g_auto(input_source) source = {0};
    g_autoptr(GPtrArray) variants =
        input_read(&source, profile_path, &error) ? load_variants(&source, &error) : NULL;
    if (!variants) {
        cli_fail("%s", error->message);
        return false;
    }
    const model *profile = variants->pdata[0];
    for (uint32_t i = 0; tells_damage && i < profile->warning_count; i++)
        cli_warn("warning: %s", profile->warnings[i]);
    html_options choices = {.load = load_filtered,
                            .context = &source,
                            .profile_bytes = g_bytes_get_size(source.bytes),
                            .with_source = with_source,
                            .source_folders = source_folders};
    for (int switches = 0; switches < HTML_VARIANTS; switches++)
        choices.variants[switches] = variants->pdata[switches];
    return write_page(profile, choices, path);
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

const cli_command html_command = {"html", "FILE|FOLDER -o OUT.html",
                                  "Write a report as one self-contained page", run};
