#include "cli/command.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/progress.h"
#include "cli/text.h"

static const cli_command *current;

static void G_GNUC_PRINTF(1, 0) say(const char *format, va_list values) {
    g_autofree char *message = g_strdup_vprintf(format, values);
    g_autofree char *safe = text_line(message);
    progress_end();
    fflush(stdout);
    fprintf(stderr, "vmscope: %s\n", safe);
}

#define SAY(format)                                                                                \
    va_list values;                                                                                \
    va_start(values, format);                                                                      \
    say(format, values);                                                                           \
    va_end(values)

void cli_warn(const char *format, ...) { SAY(format); }

int cli_fail(const char *format, ...) {
    SAY(format);
    return EXIT_BAD_INPUT;
}

int cli_usage_error(const char *format, ...) {
    SAY(format);
    if (current)
        fprintf(stderr, "usage: vmscope %s %s (see --help)\n", current->name, current->usage);
    return EXIT_USAGE;
}

int cli_dispatch(const cli_command *command, char **arguments) {
    current = command;
    int status = command->run(arguments);
    progress_end();
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == EXIT_SUCCESS)
        return cli_fail("cannot write to standard output: %s", g_strerror(errno));
    return status;
}

static void print_help(GOptionContext *context, const char *epilogue) {
    g_autofree char *help = g_option_context_get_help(context, FALSE, NULL);
    const char *first_option = strstr(help, "\n  -");
    printf("usage: vmscope %s %s\n\n%s.\n\nOptions:%s", current->name, current->usage,
           current->summary, first_option ? first_option : "\n");
    if (epilogue)
        puts(epilogue);
}

char **cli_parse(char **arguments, const cli_syntax *syntax) {
    gboolean help = FALSE;
    const GOptionEntry help_option[] = {
        {"help", 'h', 0, G_OPTION_ARG_NONE, &help, "Show this help", NULL}, {0}};
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_set_strict_posix(context, syntax->options_first);
    const GOptionEntry *lists[] = {syntax->options, syntax->more_options, help_option};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        if (lists[i])
            g_option_context_add_main_entries(context, lists[i], NULL);

    g_auto(GStrv) words = g_strdupv(arguments);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse_strv(context, &words, &error))
        exit(cli_usage_error("%s", error->message));
    if (help) {
        print_help(context, syntax->epilogue);
        exit(EXIT_SUCCESS);
    }

    /* GLib leaves the separator in when a word after it starts with a hyphen. */
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    bool separated = false;
    for (char **word = words + 1; *word; word++) {
        bool is_separator = !separated && strcmp(*word, "--") == 0;
        separated |= is_separator || syntax->options_first;
        if (!is_separator)
            g_strv_builder_add(builder, *word);
    }
    char **operands = g_strv_builder_end(builder);
    int count = (int)g_strv_length(operands);
    if (count < syntax->min_operands)
        exit(cli_usage_error("too few arguments"));
    if (syntax->max_operands >= 0 && count > syntax->max_operands)
        exit(cli_usage_error("unexpected argument '%s'", operands[syntax->max_operands]));
    return operands;
}
