#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/input.h"
#include "cli/progress.h"
#include "read/text.h"
#include "tables/tables.h"

typedef struct row_printer {
    gboolean header;
    GString *line;
} row_printer;

static void print_row(void *context, sqlite3_stmt *row, bool is_header) {
    row_printer *printer = context;
    if (is_header && !printer->header)
        return;
    GString *line = g_string_truncate(printer->line, 0);
    for (int column = 0; column < sqlite3_column_count(row); column++) {
        const char *text = is_header ? sqlite3_column_name(row, column)
                                     : (const char *)sqlite3_column_text(row, column);
        if (column)
            g_string_append_c(line, '\t');
        if (text)
            text_append(line, text, is_header ? -1 : sqlite3_column_bytes(row, column), TEXT_FIELD);
        else
            g_string_append(line, "NULL");
    }
    progress_end();
    puts(line->str);
}

/* SQL may open with a comment, which looks like an option but for the space in its name. */
static GStrv hide_comments(char **arguments) {
    GStrv words = g_strdupv(arguments);
    for (char **word = words; *word; word++)
        if (g_str_has_prefix(*word, "--") && g_ascii_isspace((*word)[strcspn(*word, "= \t\r\n")])) {
            g_autofree char *comment = *word;
            *word = g_strconcat(" ", comment, NULL);
        }
    return words;
}

static int run_query(char **arguments) {
    g_autoptr(GString) line = g_string_new(NULL);
    row_printer printer = {.line = line};
    const GOptionEntry options[] = {
        {"header", 0, 0, G_OPTION_ARG_NONE, &printer.header, "Print the column names first", NULL},
        {0}};
    g_autofree char *names = tables_names();
    g_autofree char *epilogue = g_strdup_printf(
        "Tables: %s.\nFor a table's columns: SELECT name FROM pragma_table_info('functions')",
        names);
    g_auto(GStrv) words = hide_comments(arguments);
    g_auto(GStrv) operands = cli_parse(words, &(cli_syntax){.options = options,
                                                            .more_options = input_filter_options,
                                                            .min_operands = 2,
                                                            .max_operands = 2,
                                                            .epilogue = epilogue});
    if (!*g_strstrip(operands[1]))
        return cli_usage_error("the SQL is empty");
    input_keep_idle();
    g_autoptr(model) profile = input_load(operands[0]);
    if (!profile)
        return EXIT_BAD_INPUT;

    progress_begin("querying");
    g_autoptr(GError) error = NULL;
    if (tables_query(profile, operands[1], print_row, &printer, &error))
        return EXIT_SUCCESS;
    cli_warn("%s", error->message);
    return error->code == TABLES_ERROR_SQL ? EXIT_USAGE : EXIT_BAD_INPUT;
}

const cli_command query_command = {"query", "FILE|FOLDER 'SQL' [--header]",
                                   "Run SQL on a profile, and print tab-separated rows", run_query};
