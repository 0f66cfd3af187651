#include "merge/merge.h"

#include <stdlib.h>

#include "cli/command.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "symbols/symbols.h"

static bool append_file(FILE *out, const char *path, GError **error) {
    g_autoptr(GBytes) found = profile_bytes(path, error);
    g_autoptr(GBytes) bytes = found ? symbols_join(found) : NULL;
    g_auto(stream_index) index = {0};
    if (!bytes || !streams_open(&index, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
                                path, 0, error))
        return false;
    if (index.scan.damaged_places || index.missing_chunks) {
        cli_warn("%s is damaged or cut short; merging what is whole", path);
        progress_begin("merging");
    }
    return merge_append(out, &index, path, error);
}

static int run_merge(char **arguments) {
    g_autofree char *destination = NULL;
    const GOptionEntry options[] = {{"output", 'o', 0, G_OPTION_ARG_FILENAME, &destination,
                                     "The profile to write, or - for standard output", "OUT"},
                                    {0}};
    g_auto(GStrv) inputs = cli_parse(
        arguments, &(cli_syntax){.options = options, .min_operands = 1, .max_operands = -1});
    if (!destination)
        return cli_usage_error("-o OUT is missing");
    output_file output;
    if (!output_open(&output, destination, KIND_PROFILE, inputs))
        return EXIT_BAD_INPUT;

    progress_begin("merging");
    guint count = g_strv_length(inputs);
    for (guint i = 0; i < count; i++) {
        g_autoptr(GError) error = NULL;
        progress_set((double)i / count);
        if (!append_file(output.stream, inputs[i], &error)) {
            output_discard(&output);
            return cli_fail("%s", error->message);
        }
    }
    return output_commit(&output) ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

const cli_command merge_command = {"merge", "-o OUT FILE...",
                                   "Combine profiles into one, and compact them", run_merge};
