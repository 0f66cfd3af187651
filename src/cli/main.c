#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <vmscope/base.h>

#include "cli/command.h"

/* Each row names a `const cli_command NAME_command`, defined in NAME.c. */
// clang-format off
#define COMMANDS(ROW) \
    /* Recording */ \
    ROW(run) \
    ROW(attach) \
    /* Looking at a process */ \
    ROW(dump) \
    ROW(top) \
    /* Reading */ \
    ROW(report) \
    ROW(html) \
    /* Converting */ \
    ROW(export) \
    /* Comparing */ \
    ROW(diff) \
    /* Combining and querying */ \
    ROW(merge) \
    ROW(query) \
    /* Setting up */ \
    ROW(doctor) \
    ROW(build_adapter)
// clang-format on

#define DECLARE(name) extern const cli_command name##_command;
#define ADDRESS(name) &name##_command,
COMMANDS(DECLARE)
static const cli_command *const commands[] = {COMMANDS(ADDRESS) NULL};

static void print_commands(FILE *out) {
    fputs("usage: vmscope COMMAND [ARGUMENT...]\n\n"
          "A profiler for Lua, LuaJIT, Ruby, Python, Raku, Java and other language VMs.\n\n"
          "Commands:\n",
          out);
    for (const cli_command *const *command = commands; *command; command++)
        fprintf(out, "  %-15s%s\n", (*command)->name, (*command)->summary);
    fputs("\nStart with: vmscope run -- lua script.lua\n"
          "See a command's options with: vmscope COMMAND --help\n",
          out);
}

static int dispatch(const char *name, char **arguments) {
    for (const cli_command *const *command = commands; *command; command++)
        if (strcmp((*command)->name, name) == 0)
            return cli_dispatch(*command, arguments);
    return cli_usage_error("unknown command '%s'; 'vmscope --help' lists them", name);
}

int main(int argc, char **argv) {
    /* Numbers stay in the C locale, because scripts and other tools read them. */
    setlocale(LC_CTYPE, "");
    if (argc < 2) {
        print_commands(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("vmscope " VMS_VERSION);
        return 0;
    }
    if (!g_strv_contains((const char *[]){"help", "--help", "-h", NULL}, argv[1]))
        return dispatch(argv[1], argv + 1);
    if (argc > 2)
        return dispatch(argv[2], (char *[]){argv[2], "--help", NULL});
    print_commands(stdout);
    return 0;
}
