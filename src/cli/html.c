#include "cli/html.h"

#include <stdlib.h>

#include "cli/command.h"
#include "cli/input.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "html/html.h"

static char *output_name;
static gboolean no_source;

static const GOptionEntry options[] = {{"output", 'o', 0, G_OPTION_ARG_FILENAME, &output_name,
                                        "The page, or - for standard output", "OUT.html"},
                                       {"no-source", 0, 0, G_OPTION_ARG_NONE, &no_source,
                                        "Leave the program's source out of the page", NULL},
                                       {0}};

bool html_save(const model *profile, const char *path, bool with_source) {
    output_file output;
    if (!output_open(&output, path, (char *[]){(char *)profile->path, NULL}))
        return false;
    progress_begin("writing the report");
    g_autoptr(GError) error = NULL;
    if (html_write(profile, with_source, output.stream, &error))
        return output_commit(&output);
    output_discard(&output);
    cli_fail("cannot write %s: %s", path, error->message);
    return false;
}

static int run(char **arguments) {
    const cli_syntax syntax = {.options = options,
                               .more_options = input_filter_options,
                               .min_operands = 1,
                               .max_operands = 1};
    g_auto(GStrv) operands = cli_parse(arguments, &syntax);
    if (!output_name)
        return cli_usage_error("-o is needed; '-o -' writes to standard output");
    g_autoptr(model) profile = input_load(operands[0]);
    return profile && html_save(profile, output_name, !no_source) ? EXIT_SUCCESS : EXIT_BAD_INPUT;
}

const cli_command html_command = {"html", "FILE -o OUT.html",
                                  "Write a report as one self-contained page", run};
